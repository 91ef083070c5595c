package lines;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Running;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Kotlin numbers the lines of inlined code on from the end of the caller's file. */
class KotlinTest {
    private static final Path JARS = Path.of("target/kotlin").toAbsolutePath();
    private static final Path LIBRARY = JARS.resolve("kotlin-stdlib.jar");
    private static final Path CLASSES = Build.newFolder();

    @BeforeAll
    static void compile() {
        new Program(Jdk.newest().tool("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", JARS.resolve("*"),
                "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-no-reflect", "-cp", LIBRARY, "-d", CLASSES,
                Path.of("src/test/resources/kotlin").toAbsolutePath()).run().succeeded();
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void inlineFunctionsHaveTheirTrueLinesInAFile(Jdk jdk) {
        Program program = program(jdk, List.of("-agentpath:" + Build.AGENT + "=interval=32k,gc,file=p.pb.gz"));
        assertTrueLines(program.run().succeeded().file("p.pb.gz"));
    }

    /** The JVM has then thrown the class's {@code SourceDebugExtension} away. */
    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void andAfterALateAttach(Jdk jdk) {
        try (Running jvm = program(jdk, List.of()).start()) {
            jvm.awaitLine("READY");
            Heapmon.text("attach", jvm.pid(), "--interval", "32k");
            jvm.send("");
            jvm.awaitLine("DONE");
            Heapmon.text("dump", jvm.pid(), "--gc", "-o", jvm.folder().resolve("p.pb.gz"));
            assertTrueLines(jvm.folder().resolve("p.pb.gz"));
        }
    }

    private static Program program(Jdk jdk, List<String> flags) {
        return new Program(jdk.tool("java"), Jvm.checks(jdk), "-Xmn8m", flags, "-cp", CLASSES + ":" + LIBRARY, "app.InlinedKt");
    }

    private static void assertTrueLines(Path profile) {
        Report lines = Heapmon.report("top", profile, "--by", "line");
        assertThat(lines.sites.get(0).frames).containsExactly("app.InlinedKt.main(Inlined.kt:9)");
        assertThat(lines.sites.get(1).frames).containsExactly("app.ArraysKt.<inline>(Arrays.kt:4)");

        Report stacks = Heapmon.report("top", profile);
        assertThat(stacks.sites.get(0).frames.get(1)).matches("kotlin\\.collections\\..*<inline>\\(_Collections\\.kt:\\d+\\)");
        assertThat(stacks.at("<inline>", "long[]").get(0).frames).endsWith("app.InlinedKt.main(Inlined.kt:10)", "app.InlinedKt.main(Inlined.kt)");
    }
}
