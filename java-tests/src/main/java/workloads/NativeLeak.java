package workloads;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/**
 * Leaks native memory in the two ways that Java services usually do, beside a site that frees what it takes.
 *
 * <p>Usage: {@code NativeLeak}. Holds 256 MiB of direct buffers and 1,000 unclosed deflaters (zlib takes about
 * 262 KiB for each). Prints {@code TRUTH <method> <live bytes>}.
 */
public final class NativeLeak {
    private static final int BUFFERS = 4096;
    private static final int BUFFER_BYTES = 64 << 10;
    private static final int DEFLATERS = 1000;
    private static final long DEFLATER_BYTES = 262 << 10;
    private static final List<Object> HELD = new ArrayList<>();

    public static void main(String[] args) {
        for (int i = 0; i < BUFFERS; i++) {
            leakBuffer();
        }
        for (int i = 0; i < DEFLATERS; i++) {
            leakDeflater();
            closeDeflater();
        }
        System.out.println("TRUTH leakBuffer " + (long) BUFFERS * BUFFER_BYTES);
        System.out.println("TRUTH leakDeflater " + DEFLATERS * DEFLATER_BYTES);
        System.out.println("TRUTH closeDeflater 0");
    }

    private static void leakBuffer() { HELD.add(ByteBuffer.allocateDirect(BUFFER_BYTES)); }
    private static void leakDeflater() { HELD.add(new Deflater()); }
    private static void closeDeflater() { new Deflater().end(); }
}
