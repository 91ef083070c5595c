package workloads;

/**
 * Allocates short-lived arrays as fast as it can under a deep stack: the worst case for an allocation profiler.
 *
 * <p>Usage: {@code Churn <stack depth> <MiB per thread> <threads>}. Prints the steady-state cost as
 * {@code NS_PER_MIB <best round>}.
 */
public final class Churn {
    private static final int ROUNDS = 9;
    private static final int ARRAYS_PER_MIB = 8192;

    /** Storing into this keeps escape analysis from removing the allocation. */
    private final Object[] sink = new Object[1024];

    public static void main(String[] args) throws InterruptedException {
        int depth = Integer.parseInt(args[0]);
        int mib = Integer.parseInt(args[1]) / ROUNDS;
        Thread[] threads = new Thread[Integer.parseInt(args[2])];
        long best = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < threads.length; i++) {
                threads[i] = new Thread(() -> new Churn().run(depth, mib));
                threads[i].start();
            }
            for (Thread thread : threads) {
                thread.join();
            }
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println("NS_PER_MIB " + best / mib);
    }

    public void run(int depth, int mib) {
        for (int i = 0; i < mib * 4; i++) {
            descend(depth);
        }
    }

    private int descend(int depth) {
        return depth <= 0 ? allocate() : descend(depth - 1) + 1;
    }

    private int allocate() {
        for (int i = 0; i < ARRAYS_PER_MIB / 4; i++) {
            sink[512 + (i & 15)] = new byte[112];
        }
        return 0;
    }
}
