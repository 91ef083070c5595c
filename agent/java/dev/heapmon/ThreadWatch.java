package dev.heapmon;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** Follows the other threads through a measurement, and waits for work that the code has left with them. */
final class ThreadWatch implements AutoCloseable {
    /** Those of the JVM, of heapmon, and of Maven, Gradle, JUnit and IntelliJ. No code hands them its work. */
    private static final Pattern HOUSEKEEPING = OtherThreads.pattern("Reference Handler", "Finalizer", "Signal Dispatcher",
            "Common-Cleaner", "Cleaner-*", "VirtualThread-unblocker",
            "Notification Thread", "Attach Listener", "DestroyJavaVM", "process reaper*", "JFR *", "JDWP *",
            "heapmon", "heapmon-listener-*", "surefire-forkedjvm-*", "/* to /* workers*", "junit-jupiter-timeout-watcher",
            "Monitor Ctrl-Break");
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(2);
    /** For a thread that was at work before the code began, and may never rest. */
    private static final long SHORT_PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** The ids of the threads that are measuring, once for each measurement. Its lock covers the next two as well. */
    private static final List<Long> MEASURING = new ArrayList<>();
    private static final List<ThreadWatch> OPEN = new ArrayList<>();

    /** Threads that have measured during this watch. They have budgets of their own. */
    private final Set<Long> peers = new HashSet<>();
    private final String obstacle = ThreadReading.obstacle();
    /** That of the platform thread, which for a virtual one is known only while it stays put. */
    private final long ownId = obstacle == null ? ThreadReading.ownId() : -1;
    private final Map<Long, ThreadReading> before;
    private final long id;
    private boolean isOpen = true;

    ThreadWatch() {
        synchronized (MEASURING) {
            for (ThreadWatch other : OPEN) {
                other.peers.add(ownId);
                peers.add(other.ownId);
            }
            peers.addAll(MEASURING);
            OPEN.add(this);
        }
        before = obstacle == null ? ThreadReading.ofOthers(ownId) : Map.of();
        id = Agent.watch();
    }

    static void enter() {
        Long thread = Agent.threadId(Thread.currentThread());
        synchronized (MEASURING) {
            MEASURING.add(thread);
            for (ThreadWatch watch : OPEN) {
                watch.peers.add(thread);
            }
        }
    }

    static void leave() {
        Long thread = Agent.threadId(Thread.currentThread());
        synchronized (MEASURING) {
            MEASURING.remove(thread);
        }
    }

    OtherThreads finish() {
        if (obstacle != null) {
            return new OtherThreads(Map.of(), Map.of("*", "(any other) cannot be counted, since " + obstacle), Map.of());
        }
        Map<Long, ThreadReading> after = awaitRest();
        Decoder seen = new Decoder(end());
        for (ThreadReading ended : seen.endedThreads()) {
            after.put(ended.id, ended);
        }
        Map<String, Long> bytes = new HashMap<>();
        Map<String, String> doubts = new HashMap<>();
        for (ThreadReading thread : after.values()) {
            if (!counts(thread)) {
                continue;
            }
            if (grown(thread) > 0) {
                bytes.merge(thread.name, grown(thread), Long::sum);
            }
            if (thread.allocatedBytes < 0) {
                doubts.put(thread.name, "ended, and this JVM does not say what it had allocated");
            } else if (isAtWork(thread) && (!wasAtWork(thread) || grown(thread) > 0)) {
                doubts.put(thread.name, "had not finished; have the code wait for it");
            }
        }
        Map<String, List<Allocations.Site>> sites = seen.sampledSites();
        sites.keySet().removeIf(HOUSEKEEPING.asMatchPredicate());
        return new OtherThreads(bytes, doubts, sites);
    }

    private Map<Long, ThreadReading> awaitRest() {
        long began = System.nanoTime();
        boolean isInterrupted = false;
        while (true) {
            long waited = System.nanoTime() - began;
            Map<Long, ThreadReading> now = ThreadReading.ofOthers(ownId);
            if (now.values().stream().noneMatch(thread -> isAtWork(thread) && counts(thread)
                    && waited < (wasAtWork(thread) ? SHORT_PATIENCE_NANOS : PATIENCE_NANOS))) {
                if (isInterrupted) {
                    Thread.currentThread().interrupt();
                }
                return now;
            }
            try {
                Thread.sleep(1 + TimeUnit.NANOSECONDS.toMillis(waited) / 8);
            } catch (InterruptedException e) {
                isInterrupted = true;
            }
        }
    }

    private boolean counts(ThreadReading thread) {
        synchronized (MEASURING) {
            return !peers.contains(thread.id) && !HOUSEKEEPING.matcher(thread.name).matches();
        }
    }

    private long grown(ThreadReading thread) {
        return thread.allocatedBytes - (before.containsKey(thread.id) ? before.get(thread.id).allocatedBytes : 0);
    }

    /** One that was held up before as well is a timer of some kind, or has no task of the code's in hand. */
    private boolean isAtWork(ThreadReading thread) {
        return thread.isRunning || thread.isHeldUp && !(before.containsKey(thread.id) && before.get(thread.id).isHeldUp);
    }

    private boolean wasAtWork(ThreadReading thread) {
        return before.containsKey(thread.id) && before.get(thread.id).isRunning;
    }

    private byte[] end() {
        isOpen = false;
        synchronized (MEASURING) {
            OPEN.remove(this);
        }
        return Agent.endWatch(id);
    }

    @Override
    public void close() {
        if (isOpen) {
            end();
        }
    }
}
