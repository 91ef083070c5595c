package workloads.stacks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;

/** Makes variants of this package's classes. */
final class ClassFiles {
    private ClassFiles() {}

    /** A class file with its plain name, also in that of its source file, replaced by another of the same length. */
    static byte[] renamed(String name, String newName) throws IOException {
        try (InputStream file = ClassFiles.class.getResourceAsStream(name + ".class")) {
            return new String(file.readAllBytes(), ISO_8859_1).replace(name, newName).getBytes(ISO_8859_1);
        }
    }
}
