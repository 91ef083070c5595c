package harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/** Makes a class on the class path a Java agent that may redefine classes. */
public final class JavaAgent {
    private JavaAgent() {}

    public static String flag(Class<?> premain) {
        Manifest manifest = new Manifest();
        Attributes attributes = manifest.getMainAttributes();
        attributes.put(Attributes.Name.MANIFEST_VERSION, "1.0");
        attributes.putValue("Premain-Class", premain.getName());
        attributes.putValue("Can-Redefine-Classes", "true");
        Path jar = Build.newFolder().resolve("agent.jar");
        try {
            new JarOutputStream(Files.newOutputStream(jar), manifest).close();
            return "-javaagent:" + jar;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
