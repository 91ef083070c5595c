package dev.heapmon;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Set;

/** To the JVM, a thread that has been handed work is waiting until it gets a processor. Linux knows at once. */
final class Scheduler {
    private Scheduler() {}

    /** The Java ids of the platform threads that have a processor, or wait for one or for a page. Empty off Linux. */
    static Set<Long> runnableThreads() {
        Set<Long> runnable = new HashSet<>();
        long[] pairs = Agent.kernelThreadIds();
        for (int index = 0; index < pairs.length; index += 2) {
            String stat = statOf(pairs[index + 1]);
            int end = stat.lastIndexOf(')');
            if (stat.startsWith(") R", end) || stat.startsWith(") D", end)) {
                runnable.add(pairs[index]);
            }
        }
        return runnable;
    }

    private static String statOf(long task) {
        // Unlike a channel, this is not closed by an interrupt.
        try (InputStream stat = new FileInputStream("/proc/self/task/".concat(Long.toString(task)).concat("/stat"))) {
            return new String(stat.readNBytes(64), StandardCharsets.UTF_8);
        } catch (IOException ended) {
            return "";
        }
    }
}
