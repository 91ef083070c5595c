package workloads;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/**
 * Leaks a little native memory beside far larger sites that free all they take.
 *
 * <p>Usage: {@code SlowNativeLeak}. Prints {@code READY} once its pool is full, and runs until its input has a line.
 * Of every 1,000 bytes that it allocates, about 7 leak.
 */
public final class SlowNativeLeak {
    private static final int LEAKED_BYTES = 2 << 10;
    private static final Deflater[] POOL = new Deflater[100];
    private static final List<ByteBuffer> HELD = new ArrayList<>();

    public static void main(String[] args) throws IOException, InterruptedException {
        for (int step = 0; System.in.available() == 0; step++) {
            renewPooled(step % POOL.length);
            useAndClose();
            leakSlowly();
            if (step == POOL.length) {
                System.out.println("READY");
            }
            Thread.sleep(2);
        }
    }

    private static void renewPooled(int slot) {
        if (POOL[slot] != null) {
            POOL[slot].end();
        }
        POOL[slot] = new Deflater();
    }

    private static void useAndClose() {
        new Inflater().end();
    }

    private static void leakSlowly() {
        HELD.add(ByteBuffer.allocateDirect(LEAKED_BYTES));
    }
}
