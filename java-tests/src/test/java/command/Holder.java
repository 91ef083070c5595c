package command;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;

/**
 * Prints {@code READY}, holds as many more MiB as each line of its input says, and exits at the input's end.
 *
 * <p>Usage: {@code Holder [MiB at once] [status]}. It is one class file, so that it can be copied for another user.
 */
final class Holder {
    private static final int ARRAY_BYTES = 1024;
    private static final int HEADER_BYTES = 16;
    private static final List<byte[]> HELD = new ArrayList<>();

    private Holder() {}

    public static void main(String[] args) throws IOException {
        hold(args.length > 0 ? Integer.parseInt(args[0]) : 0);
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            // A thread notices that sampling has started only with its next allocation buffer.
            System.gc();
            hold(Integer.parseInt(line));
            System.out.println("HELD");
        }
        System.exit(args.length > 1 ? Integer.parseInt(args[1]) : 0);
    }

    private static void hold(int mebibytes) {
        for (int array = 0; array < (mebibytes << 20) / ARRAY_BYTES; array++) {
            HELD.add(new byte[ARRAY_BYTES - HEADER_BYTES]);
        }
    }
}
