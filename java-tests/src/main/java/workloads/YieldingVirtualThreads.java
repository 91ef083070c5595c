package workloads;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * Short virtual threads that each yield twice and allocate 1 KiB. It needs JDK 21.
 *
 * <p>Usage: {@code YieldingVirtualThreads <tens of thousands>}. Prints {@code TRUTH task <bytes> <objects>}.
 */
public final class YieldingVirtualThreads {
    private static final int BATCH = 10_000;

    static volatile Object sink;

    public static void main(String[] args) throws ReflectiveOperationException, InterruptedException {
        Executor executor = virtualThreads();
        long batches = Long.parseLong(args[0]);
        for (long batch = 0; batch < batches; batch++) {
            CountDownLatch done = new CountDownLatch(BATCH);
            for (int index = 0; index < BATCH; index++) {
                executor.execute(() -> {
                    Thread.yield();
                    Thread.yield();
                    task();
                    done.countDown();
                });
            }
            done.await();
        }
        System.out.println("TRUTH task " + batches * BATCH * 1024 + " " + batches * BATCH);
    }

    /** This class is compiled for JDK 11. */
    public static Executor virtualThreads() throws ReflectiveOperationException {
        return (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    private static void task() {
        sink = new byte[1008];
    }
}
