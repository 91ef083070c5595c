package builds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Program;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The profiler in real JMH, with only the adapters' jar added to the class path. */
class JmhTest {
    private static final String PROFILER = "dev.heapmon.jmh.HeapmonProfiler";
    private static String classPath;

    @BeforeAll
    static void compile() {
        Path classes = Tools.compile(Tools.RESOURCES.resolve("Sizes.java"), Tools.classPath("jmh-core", "jmh-generator-annprocess"));
        classPath = Tools.classPath(classes, Tools.adapters(), "jmh-core", "jopt-simple", "commons-math3");
    }

    static List<Jdk> jdks() {
        return Build.LONG ? Jdk.all() : List.of(Jdk.newest());
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void itsFigureIsThatOfProfGcWithForksAndParameters(Jdk jdk) throws IOException {
        Result run = jmh(jdk, "-f", 2, "-t", 2, "-prof", "gc", "-prof", PROFILER, "-rf", "json")
                .run().succeeded();
        assertThat(run.stdout()).doesNotContain("restricted method").containsPattern("(?s)PER OP.*bench.Sizes.sized\\(Sizes.java");
        assertThat(profiles(run.file("heapmon-jmh"))).hasSize(2);
        for (JsonElement element : JsonParser.parseString(Files.readString(run.file("jmh-result.json"))).getAsJsonArray()) {
            JsonObject result = element.getAsJsonObject();
            int size = result.getAsJsonObject("params").get("size").getAsInt();
            double norm = score(result, "gc.alloc.rate.norm");
            System.out.printf("%s, size %d: %.3f B/op, and by -prof gc %.3f%n", jdk, size, score(result, "heapmon.alloc.norm"), norm);
            assertThat(score(result, "heapmon.alloc.norm")).isCloseTo(norm, withinPercentage(2));

            Path file = profiles(run.file("heapmon-jmh")).stream()
                    .filter(path -> path.getFileName().toString().matches("bench.Sizes.allocate-thrpt-awkward=a_b_c_jfr-size=" + size + "-.*"))
                    .findFirst().orElseThrow();
            Report report = Heapmon.report("top", file);
            double operations = report.json.get("operations").getAsDouble();
            assertThat(report.stats().getAsJsonObject("coverage").get("allocated_bytes").getAsLong() / operations)
                    .isCloseTo(norm, withinPercentage(2));
            assertThat(report.under("onlyInWarmUp")).isEmpty();
            assertLine(report, "fixed", 256 * operations);
            assertLine(report, "sized", size * operations);
        }
    }

    @Test
    void aProfileHasTheMeasuredIterationsOfEveryForkAndNoWarmUpFork() {
        Result run = jmh(Jdk.newest(), "-bm", "ss", "-wf", 1, "-f", 2, "-p", "size=64", "-p", "awkward=1.5", "-prof", PROFILER)
                .run().succeeded();
        Report report = Heapmon.report("top", run.file("heapmon-jmh/bench.Sizes.allocate-ss-awkward=1.5-size=64.pb.gz"));
        assertThat(report.json.get("operations").getAsLong()).isEqualTo(4);
    }

    @Test
    void twoRunsAreComparedPerOperationHoweverLongTheyWere() throws IOException {
        Path folder = Build.newFolder();
        Jdk jdk = Jdk.all().get(0);
        jmh(jdk, "-f", 0, "-p", "size=64", "-prof", PROFILER + ":dir=main;interval=16k").in(folder).run().succeeded();
        // The second of these must replace the first's file.
        for (int extra : List.of(1024, 32)) {
            jmh(jdk, "-f", 1, "-i", 3, "-p", "size=64", "-jvmArgs", "-Dextra=" + extra, "-prof", PROFILER + ":dir=branch,interval=16k")
                    .in(folder).run().succeeded();
        }
        assertThat(Heapmon.command("diff", "main", "branch", "--fail-above", "5%").in(folder).run().exitedWith(3).stdout())
                .containsPattern("allocation per operation changed by \\+3[12]\\.\\d B .*\n  \\+\\S+ B at bench.Sizes.sized");
        Heapmon.command("diff", "main", "branch", "--fail-above", "15%").in(folder).run().succeeded();
    }

    @Test
    void anUnknownOptionIsNamedBeforeAnythingRuns() {
        Result run = jmh(Jdk.newest(), "-prof", PROFILER + ":folder=x").run().exitedWith(1);
        assertThat(run.stdout() + run.stderr()).contains("cannot use \"folder=x\"", "dir=FOLDER").doesNotContain("Fork");
    }

    private static void assertLine(Report report, String method, double bytes) {
        assertThat((double) report.bytesUnder(method)).as(method).isCloseTo(bytes, within(5 * Math.sqrt(bytes * (512 << 10))));
    }

    private static Program jmh(Jdk jdk, Object... arguments) {
        List<Object> given = List.of(arguments);
        return new Program(jdk.tool("java"), "-Xmx256m", "-Djmh.ignoreLock=true", "-Djmh.blackhole.autoDetect=false",
                "-cp", classPath, "org.openjdk.jmh.Main", "-foe", true, "-wi", 1, "-w", "200ms", "-r", "200ms",
                given.contains("-i") ? List.of() : List.of("-i", 2), given);
    }

    private static double score(JsonObject result, String name) {
        return result.getAsJsonObject("secondaryMetrics").getAsJsonObject(name).get("score").getAsDouble();
    }

    private static List<Path> profiles(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.collect(Collectors.toList());
        }
    }
}
