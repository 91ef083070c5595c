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
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** A platform thread at one moment. */
final class ThreadReading {
    private static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    private static final int KERNEL_NAME_LENGTH = 15;

    final long id;
    /** Since its start; negative if unknown. */
    final long allocatedBytes;
    final String name;
    final boolean isRunning;
    /** As opposed to waiting for work. */
    final boolean isSleeping;

    ThreadReading(long id, long allocatedBytes, String name, boolean isRunning, boolean isSleeping) {
        this.id = id;
        this.allocatedBytes = allocatedBytes;
        this.name = name;
        this.isRunning = isRunning;
        this.isSleeping = isSleeping;
    }

    /** By id. The calling thread is left out, and so is its carrier if it is virtual. */
    static Map<Long, ThreadReading> ofOthers() {
        if (!THREADS.isThreadAllocatedMemoryEnabled()) {
            throw new IllegalStateException("the JVM is not counting its threads' allocation, so other threads' work would "
                    + "be missed; call ThreadMXBean.setThreadAllocatedMemoryEnabled(true)");
        }
        // In the order that a thread goes through: woken, running, done with its bytes counted.
        Set<String> runnable = runnableInKernel();
        long[] ids = THREADS.getAllThreadIds();
        ThreadInfo[] infos = THREADS.getThreadInfo(ids);
        long[] bytes = THREADS.getThreadAllocatedBytes(ids);
        // No API names a virtual thread's carrier, but this does.
        String self = Thread.currentThread().toString();
        Map<Long, ThreadReading> readings = new HashMap<>();
        for (int index = 0; index < ids.length; index++) {
            ThreadInfo info = infos[index];
            if (info == null || bytes[index] < 0 || ids[index] == Thread.currentThread().getId()
                    || self.startsWith("VirtualThread[") && self.endsWith("@".concat(info.getThreadName()))) {
                continue;
            }
            String name = info.getThreadName();
            Thread.State state = info.getThreadState();
            boolean isRunning = state == Thread.State.RUNNABLE && !info.isInNative()
                    || runnable.contains(name.substring(0, Math.min(name.length(), KERNEL_NAME_LENGTH)));
            boolean isSleeping = state == Thread.State.TIMED_WAITING && info.getLockName() == null;
            readings.put(ids[index], new ThreadReading(ids[index], bytes[index], name, isRunning, isSleeping));
        }
        return readings;
    }

    /** To the JVM, a thread that has been handed work is waiting until it gets a processor. Linux knows at once. */
    private static Set<String> runnableInKernel() {
        Set<String> names = new HashSet<>();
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
            return Set.of();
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
