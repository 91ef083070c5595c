package workloads;

/**
 * Threads that take turns at one site. On a small heap their TLABs are small, and the JVM's own sampler reads far too high.
 *
 * <p>Usage: {@code SmallTlabs <threads> <thousands of arrays>}. Prints {@code TRUTH work <bytes> <objects>}.
 */
public final class SmallTlabs {
    private static final int ARRAY_BYTES = 1400;
    private static final int ARRAYS_PER_TURN = 20;

    static volatile Object sink;

    public static void main(String[] args) throws InterruptedException {
        Thread[] threads = new Thread[Integer.parseInt(args[0])];
        long turns = Long.parseLong(args[1]) * 1000 / ARRAYS_PER_TURN / threads.length;
        for (int index = 0; index < threads.length; index++) {
            threads[index] = new Thread(() -> {
                for (long turn = 0; turn < turns; turn++) {
                    work();
                    Thread.yield();
                }
            });
            threads[index].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        long arrays = turns * ARRAYS_PER_TURN * threads.length;
        System.out.println("TRUTH work " + arrays * ARRAY_BYTES + " " + arrays);
    }

    private static void work() {
        for (int index = 0; index < ARRAYS_PER_TURN; index++) {
            sink = new byte[ARRAY_BYTES - 16];
        }
    }
}
