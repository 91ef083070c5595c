package harness;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/** Optional tools. A test that lacks one says that it is skipped; in CI it fails. */
public final class Needs {
    private Needs() {}

    public static void that(boolean present, String what) {
        if (!present && System.getenv("CI") != null) {
            throw new AssertionError("CI must provide " + what);
        }
        if (!present) {
            System.err.println("skipped: needs " + what);
        }
        assumeTrue(present, "needs " + what);
    }

    public static Path program(String name) {
        Optional<Path> found = Arrays.stream(System.getenv("PATH").split(File.pathSeparator))
                .map(folder -> Path.of(folder, name))
                .filter(Files::isExecutable)
                .findFirst();
        that(found.isPresent(), name + " on the PATH");
        return found.orElseThrow();
    }
}
