package builds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every reader must find in a .jfr file, for each stack and class, the bytes that {@code top} shows. */
class JfrTest {
    private static final String THREAD = "wörker 😀";
    static Object sink;
    static Object kept;

    private static Result run;
    private static Report top;
    private static Map<String, Long> expected;

    static void allocate() throws InterruptedException {
        Runnable work = JfrTest::work;
        Thread worker = new Thread(work, THREAD);
        worker.start();
        worker.join();
        work.run();
        deep(20);
        // Reports leave out the frame of clone, which the JIT would remove.
        kept = new long[1 << 20].clone();
    }

    private static void work() {
        for (int index = 0; index < 20_000; index++) {
            sink = new byte[1000];
            sink = new String[100][];
            sink = new StringBuilder();
        }
    }

    private static void deep(int levels) {
        if (levels == 0) {
            sink = new int[1 << 20];
        } else {
            deep(levels - 1);
        }
    }

    @BeforeAll
    static void record() {
        // With no JIT, no two stacks are one row of top's.
        run = Jvm.on(Jdk.newest()).agent("interval=128k,depth=16,gc,file=p.pb.gz,file=p.jfr").flags("-Xint")
                .scenario(JfrTest.class, "allocate").run().succeeded();
        top = Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc");
        expected = sites(top);
        assertThat(expected).hasSizeGreaterThan(5);
    }

    @Test
    void recordingFileHasTheSitesThreadsAndTimes() throws IOException {
        List<RecordedEvent> events = RecordingFile.readAllEvents(run.file("p.jfr"));
        assertThat(sites(events)).isEqualTo(expected);
        for (Report.Site thread : Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc", "--by", "thread").sites) {
            String name = thread.json.get("thread").getAsString();
            assertThat(events.stream().filter(event -> event.getThread().getJavaName().equals(name)).mapToLong(event -> event.getLong("weight")).sum())
                    .as(name).isCloseTo(thread.bytes, within((long) top.sites.size()));
        }
        Instant start = Instant.ofEpochMilli(top.json.get("started_unix_millis").getAsLong());
        Instant end = start.plusMillis(top.json.get("duration_millis").getAsLong());
        assertThat(events).allSatisfy(event -> {
            assertThat(event.getEventType().getName()).isEqualTo("jdk.ObjectAllocationSample");
            assertThat(event.getStartTime()).isBetween(start, end);
        }).anyMatch(event -> event.getThread().getJavaName().equals(THREAD));
        assertThat(events).filteredOn(event -> event.getStackTrace().getFrames().stream().anyMatch(frame -> frame.getMethod().getName().equals("deep")))
                .isNotEmpty().allMatch(event -> event.getStackTrace().isTruncated());
    }

    @ParameterizedTest
    @ValueSource(ints = {17, 25})
    void jfrPrintReadsIt(int version) {
        Path jfr = Jdk.of(version).tool("jfr");
        assertThat(new Program(jfr, "print", run.file("p.jfr")).run().succeeded().stdout())
                .containsPattern("weight = [\\d.,]+ kB").contains("objectClass = java.lang.String[][]", "builds.JfrTest.work()");
        String json = new Program(jfr, "print", "--json", "--stack-depth", 99, run.file("p.jfr")).run().succeeded().stdout();
        Map<String, Long> found = new TreeMap<>();
        for (JsonElement element : JsonParser.parseString(json).getAsJsonObject().getAsJsonObject("recording").getAsJsonArray("events")) {
            JsonObject event = element.getAsJsonObject().getAsJsonObject("values");
            Stream<String> frames = event.getAsJsonObject("stackTrace").getAsJsonArray("frames").asList().stream().map(frame -> {
                JsonObject method = frame.getAsJsonObject().getAsJsonObject("method");
                return name(method.get("type")).replace('/', '.') + "." + name(method) + ":" + frame.getAsJsonObject().get("lineNumber");
            });
            found.merge(key(sourceName(name(event.get("objectClass"))), frames), event.get("weight").getAsLong(), Long::sum);
        }
        assertThat(found).isEqualTo(expected);
    }

    @Test
    void missionControlsParserReadsIt() {
        Result read = new Program(Jdk.atLeast(17).tool("java"), "-XX:TieredStopAtLevel=1", "-Dstdout.encoding=UTF-8", "-Dfile.encoding=UTF-8",
                "-cp", Tools.classPath("common", "flightrecorder", "lz4-java"), Tools.RESOURCES.resolve("MissionControl.java"), run.file("p.jfr"))
                .run().succeeded();
        assertThat(read.stderr()).isEmpty();
        assertThat(read.stdout()).contains("\t" + THREAD + "\t");
        Map<String, Long> found = read.stdout().lines().map(line -> line.split("\t", -1))
                .collect(Collectors.toMap(event -> key(event[2], Stream.of(event[3])), event -> Long.valueOf(event[0]), Long::sum));
        assertThat(found).isEqualTo(expected);
    }

    @Test
    void asyncProfilersConverterReadsIt() throws IOException {
        Result converted = new Program(Jdk.newest().tool("java"), "-cp", Tools.classPath("jfr-converter"), "one.convert.Main",
                "--alloc", "--total", run.file("p.jfr"), "p.collapsed").run().succeeded();
        List<String> lines = Files.readAllLines(converted.file("p.collapsed"));
        assertThat(lines.stream().filter(line -> line.contains("JfrTest.work")).mapToLong(line -> Long.parseLong(line.replaceAll(".* ", ""))).sum())
                .isPositive().isEqualTo(top.bytesUnder("work"));
    }

    @Test
    void convertWritesTheSameOrAnotherViewOrAnEmptyOne() throws IOException {
        Path folder = Build.newFolder();
        Heapmon.text("convert", run.file("p.pb.gz"), "-o", folder.resolve("default.jfr"));
        assertThat(sites(RecordingFile.readAllEvents(folder.resolve("default.jfr")))).isEqualTo(expected);
        for (String view : List.of("in-use", "native")) {
            Heapmon.text("convert", run.file("p.pb.gz"), "--view", view, "-o", folder.resolve(view + ".jfr"));
            assertThat(sites(RecordingFile.readAllEvents(folder.resolve(view + ".jfr"))))
                    .isEqualTo(sites(Heapmon.report("top", run.file("p.pb.gz"), "--view", view)));
        }
    }

    private static Map<String, Long> sites(Report report) {
        return report.sites.stream().collect(Collectors.toMap(site -> key(site.className, site.frames.stream()
                .filter(frame -> !frame.equals("[truncated]"))
                .map(frame -> frame.matches(".*:\\d+\\)") ? frame.replaceAll("\\(.*:(\\d+)\\)", ":$1") : frame.replaceAll("\\(.*", "") + ":-1")),
                site -> site.bytes, Long::sum));
    }

    private static Map<String, Long> sites(List<RecordedEvent> events) {
        return events.stream().collect(Collectors.toMap(
                event -> key(sourceName(event.getClass("objectClass").getName()), event.getStackTrace().getFrames().stream().map(frame ->
                        frame.getMethod().getType().getName() + "." + frame.getMethod().getName() + ":" + frame.getLineNumber())),
                event -> event.getLong("weight"), Long::sum));
    }

    private static String key(String className, Stream<String> frames) {
        return className + " " + frames.collect(Collectors.joining(" "));
    }

    private static String name(JsonElement named) {
        return named.getAsJsonObject().get("name").getAsString();
    }

    private static String sourceName(String internal) {
        String name = internal.replace('/', '.');
        try {
            return name.startsWith("[") ? Class.forName(name).getTypeName() : name;
        } catch (ClassNotFoundException ofAnotherJdk) {
            return name.replaceAll("\\[+L|;", "") + "[]".repeat(name.lastIndexOf('[') + 1);
        }
    }
}
