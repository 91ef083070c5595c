package workloads;

import java.io.IOException;

/**
 * Holds one small array from each of many different stacks, which are 42 frames deep.
 *
 * <p>Usage: {@code ManyStacks <stacks>}, at most 2 to the power of 20. Prints {@code READY}, and waits for input.
 */
public final class ManyStacks {
    private static final int LEVELS = 20;

    private static byte[][] held;

    private ManyStacks() {}

    public static void main(String[] args) throws IOException {
        held = new byte[Integer.parseInt(args[0])][];
        // A thread notices a small interval only with its next allocation buffer.
        System.gc();
        for (int path = 0; path < held.length; path++) {
            held[path] = descend(path, LEVELS);
        }
        System.out.println("READY");
        System.in.read();
    }

    private static byte[] descend(int path, int levels) {
        if (levels == 0) {
            return new byte[16];
        }
        return path % 2 == 0 ? left(path, levels) : right(path, levels);
    }

    private static byte[] left(int path, int levels) {
        return descend(path / 2, levels - 1);
    }

    private static byte[] right(int path, int levels) {
        return descend(path / 2, levels - 1);
    }
}
