package harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where the product under test is, and where its runs may write. */
public final class Build {
    static final Path FOLDER = Path.of(System.getProperty("heapmon.build")).toAbsolutePath().normalize();

    public static final Path AGENT = FOLDER.resolve("libheapmon.so");
    public static final Path COMMAND = FOLDER.resolve("heapmon");
    public static final Path JAR = FOLDER.resolve("heapmon.jar");

    /** Whether tests take their long form. */
    public static final boolean LONG = Boolean.getBoolean("heapmon.long");

    private Build() {}

    /** A library that can be made to fail: the debug build, which {@code cargo test --workspace} leaves. */
    public static Path faultyAgent() {
        Path library = FOLDER.resolveSibling("debug/deps/libheapmon.so");
        Needs.that(Files.exists(library), library + ", from `cargo build --lib`");
        return library;
    }

    /** The library that users get for arm64. */
    static Path arm64Agent() {
        Path library = FOLDER.resolveSibling("aarch64-unknown-linux-gnu/release/libheapmon.so");
        Needs.that(Files.exists(library), library + ", from `agent/cli/release --library aarch64`");
        return library;
    }

    /** A new, empty folder. It is kept, so that a failure can be looked into. */
    public static Path newFolder() {
        try {
            return Files.createTempDirectory(Files.createDirectories(Path.of("target", "runs")), "").toAbsolutePath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
