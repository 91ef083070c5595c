package workloads;

import dev.heapmon.HeapMonitor;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Holds old objects, and causes ten young collections a second.
 *
 * <p>Usage: {@code SteadyCollections <objects> <seconds> <whether to sample each object>}. Prints {@code STEADY_NANOS}.
 */
public final class SteadyCollections {
    private static final int PER_SECOND = 10;
    private static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();

    private static Object[] held;
    private static volatile Object sink;

    private SteadyCollections() {}

    public static void main(String[] args) throws InterruptedException {
        held = new Object[Integer.parseInt(args[0])];
        if (Boolean.parseBoolean(args[2])) {
            int usual = HeapMonitor.interval();
            HeapMonitor.setInterval(0);
            fill();
            HeapMonitor.setInterval(usual);
        } else {
            fill();
        }
        System.gc();
        long start = System.nanoTime();
        for (int done = 1; done <= Integer.parseInt(args[1]) * PER_SECOND; done++) {
            for (long before = collections(); collections() == before; ) {
                sink = new byte[16 << 10];
            }
            TimeUnit.NANOSECONDS.sleep(start + TimeUnit.SECONDS.toNanos(done) / PER_SECOND - System.nanoTime());
        }
        System.out.println("STEADY_NANOS " + (System.nanoTime() - start));
    }

    private static void fill() {
        for (int index = 0; index < held.length; index++) {
            held[index] = new byte[64];
        }
    }

    private static long collections() {
        return COLLECTORS.stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }
}
