package workloads;

/**
 * Allocates the same number of bytes at sites of very different object sizes, interleaved on one thread.
 *
 * <p>Usage: {@code KnownSites <MiB per site>}. Prints {@code TRUTH <method> <bytes> <objects>} for each site.
 * Sizes assume the default 16-byte array header.
 */
public final class KnownSites {
    private static final int HEADER = 16;
    private static final int ROUND = 2 << 20;
    private static final String[] NAMES = {"site32", "site1k", "site16k", "site128k", "site512k", "site2m"};
    private static final int[] SIZES = {32, 1 << 10, 16 << 10, 128 << 10, 512 << 10, 2 << 20};

    static Object sink;

    public static void main(String[] args) {
        long rounds = (Long.parseLong(args[0]) << 20) / ROUND;
        for (long round = 0; round < rounds; round++) {
            for (int site = 0; site < SIZES.length; site++) {
                allocate(site, ROUND / SIZES[site]);
            }
        }
        for (int site = 0; site < SIZES.length; site++) {
            long bytes = rounds * ROUND;
            System.out.println("TRUTH " + NAMES[site] + " " + bytes + " " + bytes / SIZES[site]);
        }
    }

    private static void allocate(int site, int count) {
        int length = SIZES[site] - HEADER;
        for (int i = 0; i < count; i++) {
            switch (site) {
                case 0: site32(length); break;
                case 1: site1k(length); break;
                case 2: site16k(length); break;
                case 3: site128k(length); break;
                case 4: site512k(length); break;
                default: site2m(length); break;
            }
        }
    }

    private static void site32(int length) { sink = new byte[length]; }
    private static void site1k(int length) { sink = new byte[length]; }
    private static void site16k(int length) { sink = new byte[length]; }
    private static void site128k(int length) { sink = new byte[length]; }
    private static void site512k(int length) { sink = new byte[length]; }
    private static void site2m(int length) { sink = new byte[length]; }
}
