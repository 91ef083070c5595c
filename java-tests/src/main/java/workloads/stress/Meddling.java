package workloads.stress;

import dev.heapmon.HeapMonitor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;

/**
 * Calls all of the API at random from many threads, until a line comes and it has made enough calls. It then stops
 * sampling and prints {@code CALLS}. At the end of its input it starts afresh and allocates in {@code afterwards}.
 *
 * <p>Usage: {@code Meddling <least calls>}.
 */
public final class Meddling {
    private static final int THREADS = 8;
    private static final LongAdder CALLS = new LongAdder();
    private static final List<Load.Step> STEPS = List.of(
            () -> HeapMonitor.start("interval=32k"),
            () -> HeapMonitor.start("interval=128k,every=1s,keep=2,file=periodic.pb.gz"),
            HeapMonitor::stop,
            () -> HeapMonitor.setInterval(4096 << ThreadLocalRandom.current().nextInt(8)),
            HeapMonitor::liveTraces,
            HeapMonitor::cachedTraces,
            HeapMonitor::garbageTraces,
            HeapMonitor::frequentGarbageTraces,
            HeapMonitor::stats,
            HeapMonitor::sync,
            () -> HeapMonitor.dump(Path.of("dump.pb.gz")),
            () -> HeapMonitor.onCollected(dead -> {}).close());

    private Meddling() {}

    public static void main(String[] args) throws Exception {
        HeapMonitor.start("");
        System.out.println("READY");
        List<Thread> threads = new ArrayList<>();
        for (int thread = 0; thread < THREADS; thread++) {
            threads.add(Load.repeat(Meddling::meddle));
        }
        Load.nextLine();
        while (CALLS.sum() < Long.parseLong(args[0])) {
            Thread.sleep(10);
        }
        for (Thread thread : threads) {
            thread.interrupt();
            thread.join();
        }
        HeapMonitor.stop();
        Load.print("CALLS", CALLS.sum());

        Load.nextLine();
        HeapMonitor.start("interval=64k,file=exit.pb.gz");
        afterwards();
    }

    private static void meddle() throws Exception {
        Load.churn(20);
        try {
            STEPS.get(ThreadLocalRandom.current().nextInt(STEPS.size())).run();
        } catch (IllegalStateException e) {
            if (!e.getMessage().startsWith("sampling is o")) {
                throw e;
            }
        }
        CALLS.increment();
        Thread.sleep(ThreadLocalRandom.current().nextInt(20));
    }

    private static void afterwards() {
        for (long done = 0; done < Obedient.BYTES; done += 1024) {
            Load.sink = new byte[1008];
        }
    }
}
