package harness;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** async-profiler's agent, taken from its jar. */
public final class AsyncProfiler {
    public static final Path LIBRARY = unpack();

    private AsyncProfiler() {}

    public static String flag(String options) {
        return "-agentpath:" + LIBRARY + "=" + options;
    }

    private static Path unpack() {
        Path file = Build.newFolder().resolve("libasyncProfiler.so");
        try (InputStream library = AsyncProfiler.class.getResourceAsStream("/linux-x64/libasyncProfiler.so")) {
            Files.copy(library, file);
            return file;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
