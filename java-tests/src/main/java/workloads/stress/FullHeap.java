package workloads.stress;

import dev.heapmon.HeapMonitor;
import java.util.ArrayList;
import java.util.List;

/**
 * Fills the heap to its last bytes, lets go, and waits until the agent sees deaths again. It then
 * exits while daemon threads keep the heap full.
 */
public final class FullHeap {
    private static final int THREADS = 3;

    private static volatile boolean ranOut;

    private FullHeap() {}

    public static void main(String[] args) throws InterruptedException {
        Runnable fill = FullHeap::fill;
        List<Thread> threads = new ArrayList<>();
        for (int thread = 0; thread < THREADS; thread++) {
            threads.add(new Thread(fill));
        }
        // No class can be loaded while the heap is full.
        Thread.sleep(1);
        Runtime.getRuntime().addShutdownHook(new Thread());
        fill.run();
        for (int round = 0; round < 2; round++) {
            awaitCollection();
        }
        System.out.println("RECOVERED");
        for (Thread thread : threads) {
            thread.setDaemon(true);
            thread.setUncaughtExceptionHandler((failed, error) -> {});
        }
        ranOut = false;
        Runtime runtime = Runtime.getRuntime();
        try {
            for (int thread = 0; thread < THREADS; thread++) {
                threads.get(thread).start();
            }
            while (!ranOut) {
                Thread.sleep(1);
            }
        } finally {
            runtime.halt(0);
        }
    }

    private static void awaitCollection() throws InterruptedException {
        long before = HeapMonitor.stats().garbageCollectedSamples();
        while (HeapMonitor.stats().garbageCollectedSamples() == before) {
            Load.churn(100);
            System.gc();
            HeapMonitor.sync();
            Thread.sleep(200);
        }
    }

    private static void fill() {
        Object[] chain = null;
        for (int length = 1 << 12; length > 0; length /= 64) {
            try {
                while (true) {
                    Object[] link = new Object[length];
                    link[0] = chain;
                    chain = link;
                }
            } catch (OutOfMemoryError expected) {
                ranOut = true;
            }
        }
    }
}
