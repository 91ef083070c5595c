package workloads;

/**
 * Starts threads that each allocate a little at two sites and end.
 *
 * <p>Usage: {@code ShortThreads <threads> <KiB per site and thread> <threads at a time>}. Prints
 * {@code TRUTH <method> <bytes> <objects>} for each site.
 */
public final class ShortThreads {
    private static final int HEADER = 16;
    private static final int SIZE = 256;

    static Object sink;

    public static void main(String[] args) throws InterruptedException {
        int count = Integer.parseInt(args[0]);
        int objects = Integer.parseInt(args[1]) * 1024 / SIZE;
        Thread[] running = new Thread[Integer.parseInt(args[2])];
        for (int index = 0; index < count + running.length; index++) {
            int slot = index % running.length;
            if (running[slot] != null) {
                running[slot].join();
            }
            if (index < count) {
                running[slot] = new Thread(() -> {
                    opening(objects);
                    closing(objects);
                });
                running[slot].start();
            }
        }
        for (String site : new String[] {"opening", "closing"}) {
            System.out.println("TRUTH " + site + " " + (long) count * objects * SIZE + " " + (long) count * objects);
        }
    }

    private static void opening(int objects) {
        for (int i = 0; i < objects; i++) {
            sink = new byte[SIZE - HEADER];
        }
    }

    private static void closing(int objects) {
        for (int i = 0; i < objects; i++) {
            sink = new byte[SIZE - HEADER];
        }
    }
}
