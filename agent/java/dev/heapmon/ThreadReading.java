package dev.heapmon;

import com.sun.management.ThreadMXBean;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A platform thread at one moment. */
final class ThreadReading {
    private static final int KERNEL_NAME_LENGTH = 15;

    final long id;
    /** Since its start; negative if unknown. */
    final long allocatedBytes;
    final String name;
    final boolean isRunning;
    /** As opposed to waiting for work. */
    final boolean isSleeping;

    /** Apart, since a runtime may lack its classes. */
    private static final class Bean {
        static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    }

    ThreadReading(long id, long allocatedBytes, String name, boolean isRunning, boolean isSleeping) {
        this.id = id;
        this.allocatedBytes = allocatedBytes;
        this.name = name;
        this.isRunning = isRunning;
        this.isSleeping = isSleeping;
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
        // In the order that a thread goes through: woken, running, done with its bytes counted.
        List<String> woken = runnableInKernel();
        long[] ids = Bean.THREADS.getAllThreadIds();
        ThreadInfo[] infos = Bean.THREADS.getThreadInfo(ids);
        long[] bytes = Bean.THREADS.getThreadAllocatedBytes(ids);
        // A pool's threads may all have one name there, and one that is seen to run accounts for one of them.
        for (int index = 0; index < ids.length; index++) {
            if (infos[index] != null && ids[index] != ownId && runsJava(infos[index])) {
                woken.remove(kernelName(infos[index]));
            }
        }
        Map<Long, ThreadReading> readings = new HashMap<>();
        for (int index = 0; index < ids.length; index++) {
            ThreadInfo info = infos[index];
            if (info == null || bytes[index] < 0 || ids[index] == ownId) {
                continue;
            }
            boolean isRunning = runsJava(info) || woken.contains(kernelName(info));
            boolean isSleeping = info.getThreadState() == Thread.State.TIMED_WAITING && info.getLockName() == null;
            readings.put(ids[index], new ThreadReading(ids[index], bytes[index], info.getThreadName(), isRunning, isSleeping));
        }
        return readings;
    }

    private static boolean runsJava(ThreadInfo info) {
        return info.getThreadState() == Thread.State.RUNNABLE && !info.isInNative();
    }

    private static String kernelName(ThreadInfo info) {
        return info.getThreadName().substring(0, Math.min(info.getThreadName().length(), KERNEL_NAME_LENGTH));
    }

    /** To the JVM, a thread that has been handed work is waiting until it gets a processor. Linux knows at once. */
    private static List<String> runnableInKernel() {
        List<String> names = new ArrayList<>();
        try (DirectoryStream<Path> tasks = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
            Path own = Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName();
            for (Path task : tasks) {
                String stat = task.endsWith(own) ? "" : statOf(task);
                int end = stat.lastIndexOf(')');
                if (stat.startsWith(") R", end)) {
                    names.add(stat.substring(stat.indexOf('(') + 1, end));
                }
            }
        } catch (IOException notLinux) {
            return names;
        }
        return names;
    }

    private static String statOf(Path task) {
        // Unlike a channel, this is not closed by an interrupt.
        try (InputStream stat = new FileInputStream(task.resolve("stat").toFile())) {
            return new String(stat.readNBytes(64), StandardCharsets.UTF_8);
        } catch (IOException ended) {
            return "";
        }
    }
}
