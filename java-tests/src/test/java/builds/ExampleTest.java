package builds;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Needs;
import harness.Program;
import harness.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The project in {@code example}, and the manual's page on it. */
class ExampleTest {
    private static final String VERSION = Heapmon.text("--version").trim().split(" ")[1];

    @Test
    void mavenBuildsTheAdaptersAndPassesTheExamplesTests() {
        assertThat(Tools.build().stdout()).contains("Building heapmon-adapters " + VERSION, "Tests run: 3, Failures: 0, Errors: 0, Skipped: 0");
    }

    @Test
    void theManualsSetUpsAreTheExamples() throws IOException {
        String example = squeezed(Files.readString(Path.of("example/pom.xml")) + Files.readString(Path.of("example/build.gradle")));
        Matcher block = Pattern.compile("(?s)```(?:xml|groovy)\n(.*?)```").matcher(Files.readString(Path.of("../docs/build.md")));
        assertThat(block.results()).hasSizeGreaterThan(1).allSatisfy(found -> assertThat(example).contains(squeezed(found.group(1))));
    }

    /** The manual's CI job, on a branch that sizes a buffer badly. */
    @Test
    @Tag("long")
    void gradleRunsTheTestsAndTheBenchmarksAndTheGateStopsABranch() throws IOException {
        Path gradle = Needs.program("gradle");
        Path folder = Build.newFolder();
        Path repository = folder.resolve("repository");
        Tools.maven("org.apache.maven.plugins:maven-install-plugin:3.1.4:install-file", "-Dfile=" + Tools.adapters(),
                "-DlocalRepositoryPath=" + repository).run().succeeded();
        for (String side : new String[] {"main", "branch"}) {
            Path project = copy(folder, side);
            Tools.withCommand(new Program(gradle, "--no-daemon", "-Dmaven.repo.local=" + repository, side.equals("main") ? "test" : "classes", "jmh"))
                    .env("JAVA_HOME", System.getProperty("java.home")).env("JAVA_TOOL_OPTIONS", "-Djmh.ignoreLock=true").in(project).run().succeeded();
        }
        assertThat(folder.resolve("main/build/test-results/test/TEST-shop.ReceiptsTest.xml")).content().contains("tests=\"3\" skipped=\"0\" failures=\"0\"");
        assertGateStops(folder);
    }

    @Test
    @Tag("long")
    void mavenRunsTheBenchmarksAndTheGateStopsABranch() throws IOException {
        Path folder = Build.newFolder();
        for (String side : new String[] {"main", "branch"}) {
            // In place of the local repository, which a test leaves alone.
            Path pom = copy(folder, side).resolve("pom.xml");
            Tools.write(pom, Files.readString(pom).replaceFirst("<scope>test</scope>", "<scope>system</scope><systemPath>" + Tools.adapters() + "</systemPath>"));
            Tools.maven("test-compile", "exec:exec").env("JAVA_TOOL_OPTIONS", "-Djmh.ignoreLock=true").in(pom.getParent()).run().succeeded();
        }
        assertGateStops(folder);
    }

    private static Path copy(Path folder, String side) throws IOException {
        Tools.copyProject(Path.of("example"), folder.resolve(side));
        Path source = folder.resolve(side).resolve("src/main/java/shop/Receipts.java");
        if (side.equals("branch")) {
            Tools.write(source, "\n\n" + Files.readString(source).replace("items * 8", "items * 16"));
        }
        return folder.resolve(side);
    }

    private static void assertGateStops(Path folder) {
        Result gate = Heapmon.command("diff", "main/heapmon-jmh", "branch/heapmon-jmh", "--fail-above", "5%", "-o", "heapmon.md")
                .in(folder).run().exitedWith(3);
        assertThat(gate.stderr()).contains("2 over the limit");
        assertThat(gate.file("heapmon.md")).content().contains("### `shop.ReceiptsBenchmark.print-thrpt-items=10.pb.gz`")
                .containsPattern("\\*\\*\n\n- \\+\\S+ B at `shop.Receipts.print\\(Receipts.java:15\\)`");
    }

    private static String squeezed(String text) {
        return text.replaceAll("\\s+", " ").trim();
    }
}
