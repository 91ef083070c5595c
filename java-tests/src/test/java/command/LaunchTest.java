package command;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Program;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The ways in which people start a JVM: with class data archives, and from folders with spaces in their names. */
class LaunchTest {
    private static final Path APPS = Build.newFolder().resolve("my apps");
    private static final Path SOURCE = APPS.resolve("App.java");
    private static final Path JAR = APPS.resolve("the app.jar");

    private final Path folder = Build.newFolder();

    @BeforeAll
    static void makeJar() throws IOException {
        Files.createDirectories(APPS);
        Files.writeString(SOURCE, "public class App { static Object kept; public static void main(String[] args) throws Exception {"
                + " kept = new long[8 << 20]; System.out.println(System.getProperty(\"sun.boot.library.path\"));"
                + " System.out.println(\"READY\"); System.in.read(); } }");
        Jdk jdk = Jdk.all().get(0);
        new Program(jdk.tool("javac"), SOURCE).run().succeeded();
        new Program(jdk.tool("jar"), "cfe", JAR, "App", "App.class").in(APPS).run().succeeded();
    }

    /** The JDK that brought each flag, and a script that gives it to {@code "$@"}. Each makes the file {@code made}. */
    static Stream<Arguments> archives() {
        String atExit = "-XX:ArchiveClassesAtExit=made";
        return Stream.of(
                forJdks(13, "\"$1\" " + atExit + " -jar \"$2\"", true),
                forJdks(19, "\"$1\" -XX:+AutoCreateSharedArchive -XX:SharedArchiveFile=made -jar \"$2\"", true),
                forJdks(13, "echo " + atExit + " >flags; \"$1\" @flags -jar \"$2\"", false),
                forJdks(13, "JDK_JAVA_OPTIONS=" + atExit + " \"$1\" -jar \"$2\"", false),
                forJdks(13, "JAVA_TOOL_OPTIONS=\"$JAVA_TOOL_OPTIONS " + atExit + "\" \"$1\" -jar \"$2\"", false),
                forJdks(17, "\"$1\" -XX:+RecordDynamicDumpInfo -jar \"$2\"; echo >made", false),
                forJdks(11, "echo App >list; \"$1\" -Xshare:dump -XX:SharedClassListFile=list -XX:SharedArchiveFile=made -cp \"$2\";"
                        + " \"$1\" -Xshare:on -XX:SharedArchiveFile=made -jar \"$2\"", true),
                forJdks(24, "\"$1\" -XX:AOTMode=record -XX:AOTConfiguration=list -jar \"$2\";"
                        + " \"$1\" -XX:AOTMode=create -XX:AOTConfiguration=list -XX:AOTCache=made -cp \"$2\"", true),
                forJdks(25, "\"$1\" -XX:AOTCacheOutput=made -jar \"$2\"; \"$1\" -XX:AOTMode=on -XX:AOTCache=made -jar \"$2\"", false))
                .flatMap(cases -> cases);
    }

    private static Stream<Arguments> forJdks(int oldest, String script, boolean onEach) {
        return Jdk.all().stream()
                .filter(jdk -> jdk.feature() >= oldest && (onEach || Build.LONG || jdk == Jdk.newest()))
                .map(jdk -> Arguments.of(jdk, script));
    }

    @ParameterizedTest
    @MethodSource("archives")
    void aScriptsJvmWritesItsArchiveAndIsProfiled(Jdk jdk, String script) {
        assertRuns(Heapmon.command("run", "-o", "p.pb.gz", "sh", "-ec", script, "sh", jdk.tool("java"), JAR));
    }

    /** The first run writes the archive, and the second uses it. */
    @Test
    void anArchiveThatIsMadeOnDemandDoesNotStopTheProgram() {
        List<Object> java = List.of(Jdk.atLeast(19).tool("java"), "-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile=made");
        for (int run = 0; run < 2; run++) {
            assertRuns(Heapmon.command("run", "-o", "p.pb.gz", "--", java, "-jar", JAR));
        }
    }

    private void assertRuns(Program command) {
        Result run = command.in(folder).run().succeeded();
        assertThat(run.stdout()).contains("READY");
        assertThat(run.file("made")).isNotEmptyFile();
        assertThat(Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc").at("main", "long[]")).hasSize(1);
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theProgramSeesTheLibraryPathThatItWouldHave(Jdk jdk) {
        List<Object> java = List.of(jdk.tool("java"), "-jar", JAR);
        assertThat(Heapmon.text("run", "--", java)).isEqualTo(new Program(java).run().succeeded().stdout());
    }

    static Stream<Arguments> programs() throws IOException {
        Path argumentFile = Files.writeString(Build.newFolder().resolve("arguments"), "-jar \"" + JAR + "\"");
        return Stream.of(
                Arguments.of(List.of("-jar", JAR), JAR),
                Arguments.of(List.of("@" + argumentFile), JAR),
                Arguments.of(List.of(SOURCE), SOURCE));
    }

    @ParameterizedTest
    @MethodSource("programs")
    void aProgramIsNamedInFullAndWithoutItsArguments(List<Object> words, Path program) {
        try (Running jvm = new Program(Jdk.newest().tool("java"), "-agentpath:" + Build.AGENT, words, "secret.jar", "x/secret.java").start()) {
            jvm.awaitLine("READY");
            assertThat(Heapmon.text("top", jvm.pid()))
                    .containsPattern("(?m)^" + program.getFileName()).doesNotContain("secret");
            assertThat(Heapmon.json("ps").getAsJsonArray("jvms").asList())
                    .filteredOn(entry -> entry.getAsJsonObject().get("pid").getAsLong() == jvm.pid())
                    .extracting(entry -> entry.getAsJsonObject().get("program").getAsString())
                    .containsExactly(program.toString());
            jvm.finish().succeeded();
        }
    }
}
