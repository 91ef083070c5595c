package workloads;

import java.util.ArrayList;
import java.util.List;

/**
 * Short-lived arrays of 2 MB, which are humongous to G1, beside a steady live set and small garbage.
 *
 * <p>Usage: {@code Humongous <rounds> <live MiB> <arrays to leak>}. Prints {@code TRUTH leak <bytes> <objects>}, and
 * {@code FULL_COLLECTIONS <count>} for the rounds.
 */
public final class Humongous {
    public static final int ARRAY_BYTES = 2_000_016;

    static final List<Object> LIVE = new ArrayList<>();
    static volatile Object sink;

    public static void main(String[] args) {
        int rounds = Integer.parseInt(args[0]);
        int leaks = Integer.parseInt(args[2]);
        for (int chain = 0; chain < Integer.parseInt(args[1]) * 16; chain++) {
            Object[] head = null;
            for (int link = 0; link < 2048; link++) {
                head = new Object[] {head, null, null, null};
            }
            LIVE.add(head);
        }
        System.gc();
        long before = Totals.collections("Old");
        for (int round = 0; round < rounds; round++) {
            if ((long) round * leaks % rounds < leaks) {
                leak();
            }
            discard();
            for (int index = 0; index < 2000; index++) {
                sink = new byte[1000];
            }
        }
        System.out.println("FULL_COLLECTIONS " + (Totals.collections("Old") - before));
        System.out.println("TRUTH leak " + (long) leaks * ARRAY_BYTES + " " + leaks);
    }

    private static void leak() {
        LIVE.add(new byte[ARRAY_BYTES - 16]);
    }

    private static void discard() {
        sink = new byte[ARRAY_BYTES - 16];
    }
}
