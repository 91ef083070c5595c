package workloads.stacks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.util.function.Function;

/** Makes variants of this package's classes. */
public final class ClassFiles {
    private ClassFiles() {}

    /** A class file with its plain name, also in that of its source file, replaced by another of the same length. */
    static byte[] renamed(String name, String newName) throws IOException {
        try (InputStream file = ClassFiles.class.getResourceAsStream(name + ".class")) {
            return new String(file.readAllBytes(), ISO_8859_1).replace(name, newName).getBytes(ISO_8859_1);
        }
    }

    /** Of {@link VersionOne} or {@link VersionTwo} under a new name, in a class loader of its own. */
    @SuppressWarnings("unchecked")
    public static Function<Runnable, Object> instanceOfNewClass(String name, String newName)
            throws IOException, ReflectiveOperationException {
        return (Function<Runnable, Object>) new Loader().define(renamed(name, newName)).getConstructor().newInstance();
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] file) {
            return defineClass(null, file, 0, file.length);
        }
    }
}
