package workloads;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** The JVM's own exact counts, for programs whose allocation is not known beforehand. */
public final class Totals {
    private Totals() {}

    /** The collections so far by the collectors with this in their name. */
    public static long collections(String namePart) {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
                .filter(collector -> collector.getName().contains(namePart))
                .mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    /** Prints {@code ALLOCATED_BYTES}, of the threads that are alive, and {@code CPU_NANOS}, of the process. */
    public static void print() {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        long cpuNanos = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
        long[] bytes = threads.getThreadAllocatedBytes(threads.getAllThreadIds());
        System.out.println("ALLOCATED_BYTES " + Arrays.stream(bytes).filter(count -> count > 0).sum());
        System.out.println("CPU_NANOS " + cpuNanos);
    }
}
