package workloads;

import java.util.ArrayList;
import java.util.List;

/**
 * Retains known amounts at three sites, one after another, while a fourth makes only garbage.
 *
 * <p>Usage: {@code LiveSet <MiB retained in all>}. Prints {@code TRUTH <method> <live bytes> <live objects>} after
 * a full collection.
 */
public final class LiveSet {
    private static final int HEADER = 16;
    private static final List<byte[]> RETAINED = new ArrayList<>();

    static Object sink;

    public static void main(String[] args) {
        long quarter = (Long.parseLong(args[0]) << 20) / 4;
        for (long bytes = 0; bytes < 2 * quarter; bytes += 1024) {
            keepEarly();
            discard();
        }
        for (long bytes = 0; bytes < quarter; bytes += 512 << 10) {
            keepLarge();
        }
        for (long bytes = 0; bytes < quarter; bytes += 256) {
            keepLate();
            discard();
        }
        sink = null;
        System.gc();
        System.out.println("TRUTH keepEarly " + 2 * quarter + " " + 2 * quarter / 1024);
        System.out.println("TRUTH keepLarge " + quarter + " " + quarter / (512 << 10));
        System.out.println("TRUTH keepLate " + quarter + " " + quarter / 256);
        System.out.println("TRUTH discard 0 0");
    }

    private static void keepEarly() { RETAINED.add(new byte[1024 - HEADER]); }
    private static void keepLarge() { RETAINED.add(new byte[(512 << 10) - HEADER]); }
    private static void keepLate() { RETAINED.add(new byte[256 - HEADER]); }
    private static void discard() { sink = new long[(1024 - HEADER) / Long.BYTES]; }
}
