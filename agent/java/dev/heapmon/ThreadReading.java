package dev.heapmon;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** A platform thread at one moment. */
final class ThreadReading {
    final long id;
    /** Since its start; negative if unknown. */
    final long allocatedBytes;
    final String name;
    final boolean isRunning;
    /** Asleep or kept from a monitor, as opposed to waiting for work. */
    final boolean isHeldUp;

    /** Apart, since a runtime may lack its classes. */
    private static final class Bean {
        static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    }

    ThreadReading(long id, long allocatedBytes, String name, boolean isRunning, boolean isHeldUp) {
        this.id = id;
        this.allocatedBytes = allocatedBytes;
        this.name = name;
        this.isRunning = isRunning;
        this.isHeldUp = isHeldUp;
    }

    /** Why there can be no readings, or null. */
    static String obstacle() {
        if (ModuleLayer.boot().findModule("jdk.management").isEmpty()) {
            return "this runtime lacks the module jdk.management";
        }
        return Bean.THREADS.isThreadAllocatedMemoryEnabled() ? null : "ThreadMXBean's counting of allocation is turned off";
    }

    /** The calling thread's, or its carrier's if it is virtual. No API names that, but the thread's text does. */
    static long ownId() {
        String self = Thread.currentThread().toString();
        if (self.startsWith("VirtualThread[")) {
            for (ThreadInfo info : Bean.THREADS.getThreadInfo(Bean.THREADS.getAllThreadIds())) {
                if (info != null && self.endsWith("@".concat(info.getThreadName()))) {
                    return info.getThreadId();
                }
            }
        }
        return Agent.threadId(Thread.currentThread());
    }

    /** By id, of all but the calling thread. */
    static Map<Long, ThreadReading> ofOthers(long ownId) {
        long[] ids = Bean.THREADS.getAllThreadIds();
        // The readings between these two agree with each other only for a thread that has not run meanwhile.
        long[] cpuBefore = Bean.THREADS.getThreadCpuTime(ids);
        ThreadInfo[] infos = Bean.THREADS.getThreadInfo(ids);
        long[] bytes = Bean.THREADS.getThreadAllocatedBytes(ids);
        Set<Long> runnable = Scheduler.runnableThreads();
        long[] cpuAfter = Bean.THREADS.getThreadCpuTime(ids);
        Map<Long, ThreadReading> readings = new HashMap<>();
        for (int index = 0; index < ids.length; index++) {
            ThreadInfo info = infos[index];
            if (info == null || bytes[index] < 0 || ids[index] == ownId) {
                continue;
            }
            Thread.State state = info.getThreadState();
            boolean isRunning = state == Thread.State.RUNNABLE && !info.isInNative() || runnable.contains(ids[index])
                    || cpuAfter[index] != cpuBefore[index];
            boolean isHeldUp = state == Thread.State.BLOCKED || state == Thread.State.TIMED_WAITING && info.getLockName() == null;
            readings.put(ids[index], new ThreadReading(ids[index], bytes[index], info.getThreadName(), isRunning, isHeldUp));
        }
        return readings;
    }
}
