package lines;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A program in three jars: its own, a module of the same build, and a library that nobody has heard of. */
class OwnCodeTest {
    private static final Path FOLDER = Build.newFolder();

    @BeforeAll
    static void build() throws IOException {
        Path[] sources = {
            source("com.acme.web", "Main", "static Object kept; public static void main(String[] a) { kept = com.acme.core.Cart.open(); }"),
            source("com.acme.core", "Cart", "public static Object open() { return org.rare.Store.create(); }"),
            source("org.rare", "Store", "public static Object create() { return new byte[20 << 20]; }"),
        };
        tool("javac", "--release", 11, "-d", FOLDER, sources[0], sources[1], sources[2]);
        tool("jar", "cf", FOLDER.resolve("core.jar"), "-C", FOLDER, "com/acme/core");
        tool("jar", "cf", FOLDER.resolve("rare.jar"), "-C", FOLDER, "org");
        Path manifest = Files.writeString(FOLDER.resolve("manifest"), "Main-Class: com.acme.web.Main\nClass-Path: core.jar rare.jar\n");
        tool("jar", "cfm", FOLDER.resolve("web shop.jar"), manifest, "-C", FOLDER, "com/acme/web");
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theLineIsInTheProgramsOwnJarsUnlessAFlagSaysOtherwise(Jdk jdk) {
        String agent = "-agentpath:" + Build.AGENT + "=file=p.pb.gz";
        Path profile = new Program(jdk.tool("java"), Jvm.checks(jdk), agent, "-jar", FOLDER.resolve("web shop.jar"))
                .run().succeeded().file("p.pb.gz");
        assertThat(Heapmon.text("top", profile, "-n", 1)).containsPattern("com.acme.core.Cart.open\\(Cart.java:1\\) +Store.create");
        assertThat(Heapmon.text("top", profile, "-n", 1, "--own", "org.rare")).contains("org.rare.Store.create(Store.java:1)");
        assertThat(Heapmon.text("top", profile, "-n", 1, "--library", "com/acme/core")).contains("com.acme.web.Main.main(");
    }

    private static Path source(String packageName, String name, String body) throws IOException {
        String text = "package " + packageName + "; public class " + name + " { " + body + " }";
        return Files.writeString(FOLDER.resolve(name + ".java"), text);
    }

    private static void tool(String name, Object... arguments) {
        String[] words = Stream.of(arguments).map(Object::toString).toArray(String[]::new);
        assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, words)).isZero();
    }
}
