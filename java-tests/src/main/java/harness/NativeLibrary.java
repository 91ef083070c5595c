package harness;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Shared libraries built from the C files in {@code src/main/resources/native}. */
public final class NativeLibrary {
    private static final Map<String, Path> BUILT = new ConcurrentHashMap<>();

    private NativeLibrary() {}

    /** The library of {@code <name>.c}. */
    public static Path of(String name) {
        return BUILT.computeIfAbsent(name, key -> build(name, "cc", List.of()));
    }

    /** The same for that JDK's CPU. On arm64 it signs its return addresses. */
    public static Path of(String name, Jdk jdk) {
        List<String> flags = List.of("-mbranch-protection=pac-ret", "-Wl,-z,lazy");
        return jdk.isArm64() ? BUILT.computeIfAbsent("arm64/" + name, key -> build(name, "aarch64-linux-gnu-gcc", flags)) : of(name);
    }

    private static Path build(String name, String compiler, List<String> flags) {
        Path source = Build.newFolder().resolve(name + ".c");
        Path library = source.resolveSibling("lib" + name + ".so");
        Path headers = Jdk.newest().home().resolve("include");
        try (InputStream text = NativeLibrary.class.getResourceAsStream("/native/" + name + ".c")) {
            Files.copy(text, source);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        new Program(Needs.program(compiler), flags, "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-pthread",
                "-I" + headers, "-I" + headers.resolve("linux"), "-o", library, source).run().succeeded();
        return library;
    }
}
