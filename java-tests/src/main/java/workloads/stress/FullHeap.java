package workloads.stress;

import dev.heapmon.HeapMonitor;
import java.util.ArrayList;
import java.util.List;

/**
 * Fills the heap, lets go, and waits until the agent sees deaths again. It then halts while daemon threads fill it anew.
 *
 * <p>Usage: {@code FullHeap <length of the smallest arrays to fill it with>}.
 */
public final class FullHeap {
    private static final int THREADS = 3;

    private static volatile boolean ranOut;

    private FullHeap() {}

    public static void main(String[] args) throws InterruptedException {
        int leastLength = Integer.parseInt(args[0]);
        Runnable fill = () -> fill(leastLength);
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

    private static void fill(int leastLength) {
        Object[] chain = null;
        for (int length = 1 << 12; length >= leastLength; length /= 64) {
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
