package workloads.stress;

import dev.heapmon.HeapMonitor;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/**
 * Starts threads just as the JVM's sampler is turned on, and counts those that it reports on.
 * Usage: {@code StartingThreads <session|measurement> <rounds>}.
 */
public final class StartingThreads {
    /** The JVM visits each of them to turn an event on, so they draw that moment out. */
    private static final int IDLE_THREADS = 2000;
    private static final int THREADS_PER_ROUND = 6;
    /** More than the longest gap that the JVM draws at its default interval. */
    private static final int SURELY_SAMPLED_BYTES = 10 << 20;

    private static final Queue<byte[]> KEPT = new ConcurrentLinkedQueue<>();
    private static final LongAdder REPORTED = new LongAdder();

    private StartingThreads() {}

    public static void main(String[] args) {
        CompletableFuture<Void> never = new CompletableFuture<>();
        Stream.generate(() -> daemon(never::join)).limit(IDLE_THREADS).forEach(Thread::start);
        int rounds = Integer.parseInt(args[1]);
        for (int round = 0; round < rounds; round++) {
            if (args[0].equals("session")) {
                raceSession();
            } else {
                raceMeasurement();
            }
        }
        Load.print("THREADS", rounds * THREADS_PER_ROUND);
        Load.print("REPORTED", REPORTED.sum());
    }

    private static void raceSession() {
        Runnable finish = beginStarting(() -> KEPT.add(new byte[SURELY_SAMPLED_BYTES]));
        HeapMonitor.start("");
        finish.run();
        REPORTED.add(HeapMonitor.liveTraces().stream().filter(trace -> trace.size() >= SURELY_SAMPLED_BYTES).count());
        HeapMonitor.stop();
        KEPT.clear();
    }

    private static void raceMeasurement() {
        Runnable allocate = () -> Load.sink = new byte[16];
        HeapMonitor.measure(beginStarting(() -> REPORTED.add(Math.min(1, HeapMonitor.measure(allocate).objects()))));
    }

    /** Returns while threads are being started. What it returns lets each do its work, and waits for that. */
    private static Runnable beginStarting(Runnable work) {
        CompletableFuture<Void> go = new CompletableFuture<>();
        List<Thread> threads = new ArrayList<>();
        for (int count = 0; count < THREADS_PER_ROUND; count++) {
            threads.add(daemon(() -> {
                go.join();
                work.run();
            }));
        }
        Thread starter = daemon(() -> threads.forEach(Thread::start));
        starter.start();
        while (threads.get(0).getState() == Thread.State.NEW) {
            Thread.onSpinWait();
        }
        return () -> {
            join(starter);
            go.complete(null);
            threads.forEach(StartingThreads::join);
        };
    }

    private static Thread daemon(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        return thread;
    }

    private static void join(Thread thread) {
        try {
            thread.join();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
