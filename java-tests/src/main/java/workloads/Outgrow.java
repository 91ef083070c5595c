package workloads;

import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/**
 * Fills a cache, and then leaks until it has a given amount of anonymous memory in all, or is killed.
 *
 * <p>Usage: {@code Outgrow <cache MiB> <MiB a second> <step>...}. A step is {@code heap}, {@code direct}, {@code malloc},
 * {@code classes} or {@code threads} with {@code =MiB}, or {@code swing=TIMES}. After each it prints {@code DONE} and waits for a line. While it leaks it
 * prints {@code RATE <MiB a second>} now and then.
 */
public final class Outgrow {
    private static final int MIB = 1 << 20;
    private static final int BLOCK_BYTES = 32 << 10;
    /** glibc gives a block of this size back to the system when it is freed. */
    private static final int SWING_BYTES = 33 * MIB;
    private static final List<Object> CACHE = new ArrayList<>();
    private static final List<Object> LEAKED = new ArrayList<>();
    private static final byte[] STATUS = new byte[1500];

    public static void main(String[] args) throws IOException {
        fillCache(Integer.parseInt(args[0]));
        for (String step : List.of(args).subList(2, args.length)) {
            String[] parts = step.split("=");
            if (parts[0].equals("swing")) {
                swing(Integer.parseInt(parts[1]));
            } else {
                leak(parts[0], Long.parseLong(parts[1]) * MIB, Double.parseDouble(args[1]) * MIB);
            }
            System.out.println("DONE");
            System.in.read();
        }
    }

    private static void fillCache(int mebibytes) {
        while (CACHE.size() < mebibytes * (MIB / BLOCK_BYTES)) {
            CACHE.add(new byte[BLOCK_BYTES]);
        }
        System.gc();
    }

    private static void swing(int times) {
        for (int round = 0; round < times; round++) {
            LEAKED.add(ByteBuffer.allocateDirect(SWING_BYTES));
            LockSupport.parkNanos(150_000_000);
            LEAKED.remove(LEAKED.size() - 1);
            System.gc();
            LockSupport.parkNanos(150_000_000);
        }
    }

    private static void leak(String kind, long untilBytes, double bytesPerSecond) throws IOException {
        try (RandomAccessFile status = new RandomAccessFile("/proc/self/status", "r")) {
            long began = System.nanoTime();
            long first = anonymousBytes(status);
            for (long bytes = first, round = 1; bytes < untilBytes; bytes = anonymousBytes(status), round++) {
                // The collector may still be giving back what the cache's collection freed.
                if (bytes < first) {
                    first = bytes;
                    began = System.nanoTime();
                }
                double seconds = (System.nanoTime() - began) / 1e9;
                if (round % 32 == 0) {
                    System.out.print("RATE ");
                    System.out.println((long) ((bytes - first) / seconds / MIB));
                }
                LockSupport.parkNanos((long) (Math.min((bytes - first) / bytesPerSecond - seconds, 0.2) * 1e9));
                for (int i = 0; i < 8; i++) {
                    leakOne(kind);
                }
            }
        }
    }

    private static void leakOne(String kind) throws IOException {
        switch (kind) {
            case "heap": leakArray(); break;
            case "direct": leakBuffer(); break;
            case "malloc": leakDeflater(); break;
            case "classes": leakClasses(); break;
            case "threads": leakThread(); break;
            default: throw new IllegalArgumentException(kind);
        }
    }

    private static void leakArray() { LEAKED.add(new byte[BLOCK_BYTES]); }
    private static void leakBuffer() { LEAKED.add(ByteBuffer.allocateDirect(2 * BLOCK_BYTES)); }
    private static void leakDeflater() { LEAKED.add(new Deflater()); }

    /** A loader for each small class, as a script engine makes them. */
    private static void leakClasses() throws IOException {
        try (InputStream in = Outgrow.class.getResourceAsStream("Outgrow$ScriptLoader.class")) {
            byte[] classFile = in.readAllBytes();
            for (int i = 0; i < 4; i++) {
                LEAKED.add(new ScriptLoader().define(classFile));
            }
        }
    }

    private static void leakThread() {
        CountDownLatch isDeep = new CountDownLatch(1);
        Thread thread = new Thread(() -> descend(3000, isDeep));
        thread.setDaemon(true);
        thread.start();
        while (isDeep.getCount() > 0) {
            LockSupport.parkNanos(100_000);
        }
    }

    private static void descend(int depth, CountDownLatch isDeep) {
        if (depth > 0) {
            descend(depth - 1, isDeep);
        }
        isDeep.countDown();
        while (true) {
            LockSupport.park();
        }
    }

    private static long anonymousBytes(RandomAccessFile status) throws IOException {
        status.seek(0);
        String text = new String(STATUS, 0, status.read(STATUS), StandardCharsets.ISO_8859_1);
        int start = text.indexOf("RssAnon:") + "RssAnon:".length();
        return Long.parseLong(text.substring(start, text.indexOf("kB", start)).trim()) << 10;
    }

    private static final class ScriptLoader extends ClassLoader {
        Class<?> define(byte[] classFile) {
            return defineClass(null, classFile, 0, classFile.length);
        }
    }
}
