package release;

import harness.Needs;
import harness.Program;
import java.nio.file.Path;
import java.util.List;

/** A release archive, unpacked as its user would. */
final class Archive {
    final Path folder;

    private Archive(Path folder) {
        this.folder = folder;
    }

    /** The archive that the environment variable names. Its checksum must hold. */
    static Archive unpack(String variable, Path into) {
        Needs.that(System.getenv(variable) != null, variable + ", the archive that agent/cli/release prints");
        Path archive = Path.of(System.getenv(variable)).toAbsolutePath();
        new Program("sha256sum", "--check", archive.getFileName() + ".sha256").in(archive.getParent()).run().succeeded();
        new Program("tar", "xzf", archive).in(into).run().succeeded();
        return new Archive(into.resolve(archive.getFileName().toString().replace(".tar.gz", "")));
    }

    static Archive unpack(Path into) {
        return unpack("HEAPMON_TEST_ARCHIVE", into);
    }

    Path library() {
        return folder.resolve("libheapmon.so");
    }

    Program heapmon(Object... arguments) {
        return new Program(folder.resolve("heapmon"), List.of(arguments));
    }
}
