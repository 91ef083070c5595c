package offheap;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Namespace;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.ManyStacks;
import workloads.Outgrow;

/** The report near the memory limit. The program stops just short of it; {@link KernelTest} has a real kill. */
class LimitTest {
    private static final String OPTIONS = "limit=240m,oom=oom.pb.gz";
    private static final int CACHE_MIB = 104;
    private static final int NEAR_MIB = 226;
    private static final String LAST_WORDS = "the profile is in";

    static Stream<Arguments> leaks() {
        return Jdk.all().stream().flatMap(jdk -> Stream.of(
                Arguments.of(jdk, "heap", "", "Java heap", "leakArray"),
                Arguments.of(jdk, "malloc", ",native=detail", "malloc", "leakDeflater"),
                Arguments.of(jdk, "direct", "", "malloc", "leakBuffer"),
                Arguments.of(jdk, "threads", "", "Thread stacks", "leakThread"))
                .limit(Build.LONG || jdk == Jdk.newest() ? 4 : 2));
    }

    @ParameterizedTest
    @MethodSource("leaks")
    void theFirstLineOfTheProgramIsTheOneAtFault(Jdk jdk, String leak, String options, String part, String method) {
        Result run = outgrow(jvm(jdk, options), leak + "=" + NEAR_MIB);
        assertThat(run.stderr()).contains("near the memory limit", "of 240 MiB in use", part);
        assertThat(firstMethod(run.stderr())).as(run.stderr()).isEqualTo(method);
        String view = leak.equals("heap") ? "live" : leak.equals("malloc") ? "native" : leak;
        assertThat(Heapmon.text("top", run.file("oom.pb.gz"), "--view", view)).contains(method, "Written near the memory limit");
    }

    /** Each loader also takes memory from the heap and from malloc, often more than from metaspace. */
    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void manySmallLoadersAreNamedAndNotBlamedOnMalloc(Jdk jdk) {
        try (Running jvm = jvm(jdk, "").main(Outgrow.class, CACHE_MIB, 60, "classes=" + NEAR_MIB).start()) {
            // A first report over a tenth of a second may find too few classes in it, and then names no line.
            jvm.await("the loaders' report", () -> jvm.stderr().matches("(?s).*leakClasses.*" + LAST_WORDS + ".*"));
            String said = jvm.finish().succeeded().stderr();
            assertThat(said.split("near the memory limit")).filteredOn(report -> report.contains("leakClasses"))
                    .isNotEmpty().noneMatch(report -> report.contains("native=detail"));
            assertThat(firstMethod(said)).as(said).isIn("leakClasses", "define");
        }
    }

    @Test
    void anUntrackedLeakOfMallocGetsItsPartAndTheOption() {
        Result run = outgrow(jvm(Jdk.newest(), ""), "malloc=" + NEAR_MIB);
        assertThat(run.stderr()).containsPattern(":\nheapmon: +[\\d.]+ MiB  malloc").contains("native=detail").doesNotContain("Outgrow");
        assertThat(new NativeReport(run.file("oom.pb.gz")).resident("malloc", "")).isGreaterThan(40 << 20);
    }

    @Test
    void aLeakThatNoCollectionHasSeenIsNotBlamedOnTheCache() {
        Jvm jvm = Jvm.on(Jdk.newest()).agent("limit=400m,oom=oom.pb.gz").collector(Collector.SERIAL);
        // The cache touches 104 MiB of eden and as much again of the old generation.
        Result run = outgrow(jvm.flags("-Xms1g", "-Xmx1g", "-Xmn600m"), "heap=386");
        assertThat(firstMethod(run.stderr())).as(run.stderr()).isEqualTo("leakArray");
        assertThat(run.stderr()).contains("The heap may grow to 1.00 GiB", "has not been collected meanwhile");
    }

    @Test
    void lifeNearTheLimitLeavesOneFileAndFewWordsAndTheLastAreOfTheLastLeak() throws IOException {
        try (Running jvm = jvm(Jdk.newest(), ",native=detail").main(Outgrow.class, CACHE_MIB, 100, "direct=186", "swing=10", "malloc=236").start()) {
            for (int step = 0; step < 2; step++) {
                jvm.awaitLine("DONE");
                jvm.send("");
            }
            jvm.await("the last leak's report", () -> jvm.stderr().matches("(?s).*growing[^\n]*leakDeflater.*" + LAST_WORDS + ".*"));
            Result run = jvm.finish().succeeded();
            assertThat(run.stderr().split(LAST_WORDS).length - 1).as(run.stderr()).isBetween(1, 4);
            try (Stream<Path> files = Files.list(run.folder())) {
                assertThat(files).containsExactly(run.file("oom.pb.gz"));
            }
            assertThat(Heapmon.report("top", run.file("oom.pb.gz"), "--view", "native").bytesUnder("leakDeflater")).isGreaterThan(40 << 20);
        }
    }

    @Test
    void withNoOptionTheCgroupIsWatchedAndFilesOnATmpfsAreToldFromPageCache() throws IOException {
        Result run = fillContainer(Jvm.on(Jdk.newest()).agent(""), LedgerTest.class, "idle");
        assertThat(run.stderr()).containsOnlyOnce("near the container's memory limit, with 1000 MiB of 1.00 GiB").contains("Files on tmpfs");
        assertThat(run.file("heapmon-1-oom.pb.gz")).exists();
    }

    @Test
    void theReportOfFullStoresTakesLittleMemory() throws IOException {
        Jvm jvm = Jvm.on(Jdk.newest()).agent("interval=0,memory=64m,native=detail,native-interval=0").flags("-Xint");
        Result run = fillContainer(jvm, LimitTest.class, "fillStoresAndMeasure");
        assertThat(run.figure("PEAK")).isBetween(1.0, 8 * 1024.0);
        Report report = Heapmon.report("top", run.file("heapmon-1-oom.pb.gz"), "--view", "live");
        assertThat(report.stats().get("memory_bytes").getAsLong()).isGreaterThan(24 << 20);
        assertThat(report.notes()).anyMatch(note -> note.startsWith("Memory was short, so this has only the"));
        NativeReport offHeap = new NativeReport(run.file("heapmon-1-oom.pb.gz"));
        assertThat(offHeap.jvmParts()).isNotEmpty().allSatisfy(part ->
                assertThat(part.get("reserved_bytes").getAsLong()).as("%s", part).isGreaterThanOrEqualTo(part.get("committed_bytes").getAsLong()));
    }

    /** Prints how many KiB the anonymous memory rose at most while it waited. */
    static void fillStoresAndMeasure() throws IOException {
        PrintStream out = System.out;
        InputStream in = System.in;
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        System.setIn(InputStream.nullInputStream());
        ManyStacks.main(new String[] {"60000"});
        long before = kibibytes("VmRSS") - kibibytes("RssFile");
        Files.writeString(Path.of("/proc/self/clear_refs"), "5");
        out.println("READY");
        in.read();
        out.println("PEAK " + (kibibytes("VmHWM") - kibibytes("RssFile") - before));
    }

    private static long kibibytes(String field) throws IOException {
        return Long.parseLong(Files.readString(Path.of("/proc/self/status")).split(field + ":")[1].split("kB")[0].trim());
    }

    /** The files stand in for a cgroup's, in a mount that only this JVM sees. It is full of page cache until the JVM is ready. */
    private static Result fillContainer(Jvm unaware, Class<?> holder, String scenario) throws IOException {
        Program java = unaware.flags("-XX:-UseContainerSupport").scenario(holder, scenario);
        Path cgroup = Build.newFolder();
        String stat = "anon 73000000\nfile 1000000000\nshmem %d\ninactive_file %d\n";
        Files.writeString(cgroup.resolve("memory.max"), "1073741824\n");
        Files.writeString(cgroup.resolve("memory.current"), "1073000000\n");
        Files.writeString(cgroup.resolve("memory.stat"), String.format(stat, 0, 1_000_000_000));
        String setUp = "mount --bind " + cgroup + " /sys/fs/cgroup; echo 0::/ >cgroup; mount --bind cgroup /proc/1/cgroup";
        try (Running jvm = Namespace.around(setUp, java).start()) {
            jvm.awaitLine("READY");
            Path next = Files.writeString(cgroup.resolve("next"), String.format(stat, 975_600_000, 24_400_000));
            Files.move(next, cgroup.resolve("memory.stat"), StandardCopyOption.ATOMIC_MOVE);
            jvm.await("the report", () -> jvm.stderr().contains(LAST_WORDS));
            return jvm.finish().succeeded();
        }
    }

    /** The first of the program's methods that the text mentions. */
    static String firstMethod(String text) {
        return Pattern.compile("Outgrow[$\\w]*\\.(\\w+)").matcher(text).results().findFirst().map(found -> found.group(1)).orElse("");
    }

    private static Jvm jvm(Jdk jdk, String options) {
        return Jvm.on(jdk).agent(OPTIONS + options).collector(Collector.G1).flags("-Xms400m", "-Xmx400m", "-Xmn8m", "-XX:TieredStopAtLevel=1");
    }

    private static Result outgrow(Jvm jvm, String step) {
        try (Running running = jvm.main(Outgrow.class, CACHE_MIB, 60, step).start()) {
            running.await("the report", () -> running.stderr().contains(LAST_WORDS));
            return running.finish().succeeded();
        }
    }
}
