package dev.heapmon;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Objects;

/**
 * What all threads allocate during some operations of a benchmark. Its file knows their number, so {@code heapmon top}
 * and {@code diff} give bytes per operation. Sampling must be on from before its beginning until its end.
 */
public final class Recording implements AutoCloseable {
    private static final int ROWS = 10;

    private final long id;

    private Recording(long id) {
        this.id = id;
    }

    /**
     * Begins one. Several may be open at once.
     *
     * @return it, to be closed
     * @throws IllegalStateException if sampling is off
     */
    public static Recording begin() {
        Agent.require();
        return new Recording(open());
    }

    /**
     * Ends it, and adds it to those that the file has already.
     *
     * @param file a name that ends in .pb.gz; it need not exist
     * @param operations how many were done since the beginning
     * @return the bytes allocated since then, by the JVM's exact count where that can be read
     * @throws IOException if the file holds something else, or cannot be written
     * @throws IllegalArgumentException if the name has another extension, or the number is negative
     * @throws IllegalStateException if it has ended, or sampling has been stopped
     */
    public long addTo(Path file, long operations) throws IOException {
        if (operations < 0) {
            throw new IllegalArgumentException("operations is " + operations + "; it must be 0 or more");
        }
        return save(id, utf8(file), operations);
    }

    /**
     * The lines of a file that allocate most, as {@code heapmon top} shows them.
     *
     * @param file one that {@link #addTo} has written
     * @return whole lines
     * @throws IOException if it cannot be read
     */
    public static String describe(Path file) throws IOException {
        Agent.require();
        return new String(table(utf8(file), ROWS), StandardCharsets.UTF_8);
    }

    /** Ends it, unless {@link #addTo} has. */
    @Override
    public void close() {
        discard(id);
    }

    private static byte[] utf8(Path file) {
        return Objects.requireNonNull(file, "file is null").toAbsolutePath().toString().getBytes(StandardCharsets.UTF_8);
    }

    private static native long open();

    private static native long save(long id, byte[] path, long operations) throws IOException;

    private static native byte[] table(byte[] path, int rows) throws IOException;

    private static native void discard(long id);
}
