package harness;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Shared libraries built from the C files in {@code src/main/resources/native}. */
public final class NativeLibrary {
    private static final Map<String, Path> BUILT = new ConcurrentHashMap<>();

    private NativeLibrary() {}

    /** The library of {@code <name>.c}. */
    public static Path of(String name) {
        return BUILT.computeIfAbsent(name, NativeLibrary::build);
    }

    private static Path build(String name) {
        Path source = Build.newFolder().resolve(name + ".c");
        Path library = source.resolveSibling("lib" + name + ".so");
        Path headers = Jdk.newest().home().resolve("include");
        try (InputStream text = NativeLibrary.class.getResourceAsStream("/native/" + name + ".c")) {
            Files.copy(text, source);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        new Program(Needs.program("cc"), "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-pthread",
                "-I" + headers, "-I" + headers.resolve("linux"), "-o", library, source).run().succeeded();
        return library;
    }
}
