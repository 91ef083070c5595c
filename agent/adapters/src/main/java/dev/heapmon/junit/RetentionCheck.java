package dev.heapmon.junit;

import dev.heapmon.HeapMonitor;
import dev.heapmon.SamplingStats;
import dev.heapmon.Trace;
import dev.heapmon.Unsampled;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Follows every object of a test's repetitions, and takes a {@link Census} after a quarter, half and all of them.
 *
 * <p>What each run replaces, and a cache that has filled, are the same in the last two. Each round is as long as all
 * before it, so that an array which doubles when it is full grows in each.
 */
final class RetentionCheck {
    private static final String OPTIONS = "interval=0,memory=1g,oom=off";
    /** More are collected away between two runs, so that the agent has no need to thin them. */
    private static final long MAX_FOLLOWED = 50_000;
    private static final Duration JOINING_TIME = Duration.ofSeconds(10);
    private static final int LINES_SHOWN = 10;

    private final RetainsNothing wanted;
    private final TestBody body;
    private long followedAtCollection;

    RetentionCheck(RetainsNothing wanted, TestBody body) {
        this.wanted = wanted;
        this.body = body;
    }

    void run() throws Throwable {
        // A JVM's first measurement loads many classes, whose objects need no following.
        HeapMonitor.measure(() -> {});
        boolean wasSampling = HeapMonitor.isEnabled();
        int interval = HeapMonitor.interval();
        if (wasSampling) {
            HeapMonitor.setInterval(0);
        } else {
            HeapMonitor.start(OPTIONS);
        }
        try {
            judge();
        } finally {
            if (wasSampling) {
                HeapMonitor.setInterval(interval);
            } else {
                HeapMonitor.stop();
            }
        }
    }

    private void judge() throws Throwable {
        long dropped = HeapMonitor.stats().droppedSamples();
        // A collection ends each thread's TLAB, and only then does a running thread notice the sampler.
        collect();
        int warmups = warmUp(wanted.repetitions() / 4);
        int repetitions = Math.max(wanted.repetitions(), 4 * warmups);
        Census quarter = censusAfter(0);
        Census half = censusAfter(repetitions / 2 - warmups);
        int lastRound = repetitions - repetitions / 2;
        List<Census.Growth> leaks = censusAfter(lastRound).growthSince(half);
        Set<String> grewBefore = half.growthSince(quarter).stream().map(growth -> growth.site).collect(Collectors.toSet());
        leaks.removeIf(growth -> !grewBefore.contains(growth.site));
        if (!leaks.isEmpty()) {
            throw new AssertionError(Unsampled.get(() -> describe(leaks, lastRound, repetitions)));
        }
        if (HeapMonitor.stats().droppedSamples() > dropped) {
            throw new AssertionError("not shown to retain nothing: the agent could not follow every object; give the test "
                    + "less to do in one run, and a collector other than generational ZGC");
        }
    }

    /** Goes on until every thread that takes part is being sampled. Returns the number of runs. */
    private int warmUp(int least) throws Throwable {
        long deadline = 0;
        Set<String> sampled = new HashSet<>();
        for (int runs = 0, batch = least; ; batch = runs) {
            int times = batch;
            Set<String> unsampled = new HashSet<>(
                    HeapMonitor.measure(() -> repeat(times)).ignoringThreads(wanted.ignoringThreads()).otherThreads().keySet());
            runs += batch;
            if (!unsampled.isEmpty()) {
                sampled.addAll(Unsampled.get(RetentionCheck::sampledThreads));
                unsampled.removeAll(sampled);
            }
            if (unsampled.isEmpty()) {
                return runs;
            }
            deadline = deadline == 0 ? System.nanoTime() + JOINING_TIME.toNanos() : deadline;
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError("not shown to retain nothing: the threads " + unsampled + " were there before the "
                        + "test, and allocate too little to be sampled yet; start them in the test, or name them in "
                        + "ignoringThreads");
            }
        }
    }

    private static Set<String> sampledThreads() {
        return Stream.concat(HeapMonitor.liveTraces().stream(), HeapMonitor.frequentGarbageTraces().stream())
                .filter(trace -> trace.weight() == 1).map(Trace::threadName).collect(Collectors.toSet());
    }

    private Census censusAfter(int runs) throws Throwable {
        repeat(runs);
        // Waits for other threads.
        HeapMonitor.measure(() -> {});
        collect();
        // What has a finalizer or a cleaner needs its turn, and another collection.
        Thread.sleep(20);
        collect();
        return Unsampled.get(() -> new Census(HeapMonitor.liveTraces(), wanted.ignoringThreads()));
    }

    private Void repeat(int runs) throws Throwable {
        for (int run = 0; run < runs; run++) {
            body.run(1);
            if (followed() - followedAtCollection > MAX_FOLLOWED) {
                collect();
            }
        }
        return null;
    }

    private static long followed() {
        SamplingStats stats = HeapMonitor.stats();
        return stats.sampleCount() - stats.garbageCollectedSamples() - stats.droppedSamples();
    }

    private void collect() throws InterruptedException {
        WeakReference<Object> garbage = new WeakReference<>(new Object());
        // A JVM skips the collection while a thread is in a JNI critical section.
        for (int attempt = 0; attempt < 10 && (attempt == 0 || garbage.get() != null); attempt++) {
            Thread.sleep(attempt);
            System.gc();
        }
        if (garbage.get() != null) {
            throw new IllegalStateException("System.gc() collects nothing in this JVM, so @RetainsNothing cannot tell what is "
                    + "retained; remove -XX:+DisableExplicitGC");
        }
        HeapMonitor.sync();
        followedAtCollection = followed();
    }

    private static String describe(List<Census.Growth> leaks, int lastRound, int repetitions) {
        leaks.sort(Comparator.comparingLong((Census.Growth growth) -> growth.bytes).reversed());
        StringBuilder text = new StringBuilder(String.format(Locale.ROOT, "retained %,d more bytes in the last %,d of %,d runs",
                leaks.stream().mapToLong(growth -> growth.bytes).sum(), lastRound, repetitions));
        leaks.stream().limit(LINES_SHOWN).forEach(growth -> text.append(
                String.format(Locale.ROOT, "%n  %,13d bytes %12s %s", growth.bytes,
                        growth.objects > 0 ? String.format(Locale.ROOT, "%,d x", growth.objects) : "in a larger", growth.site)));
        if (leaks.size() > LINES_SHOWN) {
            text.append(String.format(Locale.ROOT, "%n  and %,d more lines", leaks.size() - LINES_SHOWN));
        }
        return text + Holders.of(leaks.get(0).line);
    }
}
