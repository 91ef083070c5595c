package agent;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.heapmon.HeapMonitor;
import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Report;
import harness.Result;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.H2;
import workloads.Javac;
import workloads.KnownSites;
import workloads.LiveSet;
import workloads.ShortThreads;
import workloads.SmallTlabs;

/** Estimates against known answers, with no allowance for bias. A long form is held to the targets. */
class AccuracyTest {
    private static final Map<Long, String> SEEN = new HashMap<>();

    static Stream<Arguments> jdksAndCollectors() {
        return Jdk.all().stream().flatMap(jdk -> Stream.of(Collector.G1, Collector.PARALLEL, Collector.ZGC)
                .filter(collector -> collector.isIn(jdk) && (Build.LONG || collector != Collector.PARALLEL))
                .map(collector -> Arguments.of(jdk, collector)));
    }

    static Stream<Arguments> smallTlabs() {
        return Jdk.all().stream().flatMap(jdk -> Stream.of(
                Arguments.of(jdk, 300, List.of("-Xmx128m", "-XX:+UseSerialGC")),
                Arguments.of(jdk, 1, List.of("-Xmx256m", "-XX:+UseG1GC", "-XX:TLABSize=8k", "-XX:-ResizeTLAB"))));
    }

    /** JDK 25 rewrote the JVM's sampler. The long form takes them all. */
    static Stream<Jdk> oneJdkOfEachSampler() {
        return Jdk.all().stream().filter(jdk -> Build.LONG || jdk.feature() == 17 || jdk == Jdk.newest());
    }

    @ParameterizedTest
    @MethodSource("jdksAndCollectors")
    void objectsOfEverySizeAreCountedAlike(Jdk jdk, Collector collector) {
        // JDK 11's ZGC has longer headers, so the smallest arrays are larger than the workload takes them to be.
        long smallestBytes = jdk.feature() == 11 && collector == Collector.ZGC ? 40 : 32;
        int intervalBytes = Build.LONG ? 256 << 10 : 64 << 10;
        Result run = Jvm.on(jdk).collector(collector).flags(Build.LONG ? "-Xmx1g" : "-Xmx256m")
                .agent("view=alloc,file=p.json,interval=" + intervalBytes).main(KnownSites.class, Build.LONG ? 16384 : 512).run().succeeded();
        Report report = Report.read(run.file("p.json"));
        run.truths().forEach((site, truth) -> {
            // Five standard deviations: 5.5% in the short form, and 2% in the long.
            double tolerance = 500 * Math.sqrt(intervalBytes / (double) truth.bytes);
            long bytes = Math.max(truth.bytes, truth.objects * smallestBytes);
            assertThat(report.bytesUnder(site)).as(site).isCloseTo(bytes, withinPercentage(tolerance));
            assertThat(report.objectsUnder(site)).as(site).isCloseTo(truth.objects, withinPercentage(tolerance));
        });
        assertThat(CoverageTest.coverage(report, "unseen_bytes")).isLessThan(CoverageTest.coverage(report, "allocated_bytes") / 1000);
        assertThat(report.stats().has("plain_jvmti")).as("%s", report.stats()).isFalse();
    }

    /** Left to itself, the JVM charges the unused end of each TLAB to the next object. Plain stacks must not matter. */
    @ParameterizedTest
    @MethodSource("smallTlabs")
    void smallTlabsAddNoBias(Jdk jdk, int threads, List<String> flags) {
        Result run = Jvm.on(jdk).flags(flags).agent("interval=128k,stacks=jvmti,view=alloc,file=p.json")
                .main(SmallTlabs.class, threads, Build.LONG ? 8000 : 1000).run().succeeded();
        assertEstimates("work", Report.read(run.file("p.json")).bytesUnder("work"), run.truths().get("work").bytes, 128 << 10, 0);
    }

    /** Each collection retires a TLAB, and the same small object always comes next. */
    @ParameterizedTest
    @MethodSource("oneJdkOfEachSampler")
    void frequentCollectionsAddNoBias(Jdk jdk) {
        Result run = Jvm.on(jdk).flags("-Xmx128m").agent("interval=16k,gc,file=p.json")
                .scenario(AccuracyTest.class, "collectOften").run().succeeded();
        long keys = Report.read(run.file("p.json")).under("collectOften").stream()
                .filter(site -> site.className.equals("java.lang.Long")).mapToLong(site -> site.bytes).sum();
        assertEstimates("keys", keys, 30_000 * 24, 16 << 10, 0);
    }

    static void collectOften() {
        for (long index = 0; index < 30_000; index++) {
            SEEN.put(1000 + index, "");
            kibibytes(8);
            if (index % 300 == 0) {
                System.gc();
            }
        }
    }

    @ParameterizedTest
    @MethodSource("oneJdkOfEachSampler")
    void liveBytesAreRightAndGarbageIsNotAmongThem(Jdk jdk) {
        Result run = Jvm.on(jdk).flags(Build.LONG ? "-Xmx4g" : "-Xmx256m").agent((Build.LONG ? "interval=128k" : "interval=32k") + ",file=p.json")
                .main(LiveSet.class, Build.LONG ? 2048 : 64).run().succeeded();
        Report report = Report.read(run.file("p.json"));
        // The list's own array is live too, and so is what the JVM makes under these methods. Neither is in the truth.
        report.sites.removeIf(site -> !site.className.equals(site.isUnder("discard") ? "long[]" : "byte[]"));
        // Both tolerances are nearly four standard deviations of the smallest site, or more.
        run.truths().forEach((site, truth) -> assertThat(report.bytesUnder(site)).as(site)
                .isCloseTo(truth.bytes, withinPercentage(Build.LONG ? 6 : 22)));
    }

    /** Left to itself, the JVM gives each of these threads the same few sampling points. */
    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void thousandsOfShortThreadsAddUp(Jdk jdk) {
        Result run = Jvm.on(jdk).flags("-Xmx128m").agent("interval=64k,view=alloc,file=p.json")
                .main(ShortThreads.class, Build.LONG ? 30_000 : 3000, 32, 2).run().succeeded();
        Report report = Report.read(run.file("p.json"));
        run.truths().forEach((site, truth) -> assertEstimates(site, report.bytesUnder(site), truth.bytes, 64 << 10, 0));
        assertThat(report.notes()).noneMatch(note -> note.contains("sample points"));
    }

    @ParameterizedTest
    @MethodSource("oneJdkOfEachSampler")
    void withPlainJvmtiTheBiasIsSmallAndOwnedUpTo(Jdk jdk) {
        Result run = Jvm.on(jdk).flags("-Xmx256m").agent("sampler=jvmti,interval=128k,view=alloc,file=p.json")
                .main(KnownSites.class, 512).run().succeeded();
        Report report = Report.read(run.file("p.json"));
        run.truths().forEach((site, truth) -> assertEstimates(site, report.bytesUnder(site), truth.bytes, 128 << 10, 0.04));
        assertThat(report.notes()).anyMatch(note -> note.contains("The JVM chooses its own sample points, since sampler=jvmti"));
    }

    @ParameterizedTest
    @MethodSource("oneJdkOfEachSampler")
    void totalsHoldAcrossChangesOfInterval(Jdk jdk) {
        Result run = Jvm.on(jdk).flags("-Xmx128m").agent("view=alloc,file=p.json")
                .scenario(AccuracyTest.class, "changeTheInterval").run().succeeded();
        Report report = Report.read(run.file("p.json"));
        assertEstimates("the changing thread", report.bytesUnder("own"), 256 << 20, 128 << 10, 0);
        assertEstimates("another thread", report.bytesUnder("other"), 512 << 20, 256 << 10, 0);
    }

    static void changeTheInterval() throws InterruptedException {
        Thread other = new Thread(AccuracyTest::other);
        other.start();
        for (int round = 0; round < 64; round++) {
            HeapMonitor.setInterval((16 << 10) << round % 5);
            own();
        }
        other.join();
    }

    @Test
    void totalsHoldUnderASmallMemoryCap() {
        Result run = Jvm.on(Jdk.newest()).flags("-Xmx256m").agent("interval=8k,memory=1m,file=p.pb.gz")
                .main(LiveSet.class, 64).run().succeeded();
        Report inUse = Heapmon.report("top", run.file("p.pb.gz"));
        assertThat(inUse.stats().get("dropped_samples").getAsLong()).isGreaterThan(5000);
        assertThat(inUse.stats().get("memory_bytes").getAsLong()).isLessThan(1 << 20);
        assertThat(inUse.notes()).anyMatch(note -> note.contains("thinned out at the memory cap"));
        // The cap leaves room for over 1,000 traces.
        run.truths().forEach((site, truth) -> assertEstimates(site, inUse.bytesUnder(site), truth.bytes, (160 << 20) / 1000, 0));
        assertEstimates("discard", Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc").bytesUnder("discard"),
                96 << 20, 8 << 10, 0);
    }

    /** Each depth of the recursion is a site of its own, with about 16 samples. */
    @ParameterizedTest
    @MethodSource("oneJdkOfEachSampler")
    void intervalsCoverTheTruthNineteenTimesInTwenty(Jdk jdk) {
        Result run = Jvm.on(jdk).flags("-Xmx128m").agent("interval=128k,view=alloc,file=p.json")
                .scenario(AccuracyTest.class, "manySites").run().succeeded();
        List<Report.Site> sites = Report.read(run.file("p.json")).at("kibibytes", "long[]");
        long covered = sites.stream().filter(site -> site.json.get("bytes_low").getAsLong() <= 2 << 20
                && site.json.get("bytes_high").getAsLong() >= 2 << 20).count();
        assertThat(sites).hasSize(512);
        // 486 are expected, with a standard deviation of 5.
        assertThat(covered).isBetween(461L, 506L);
    }

    static void manySites() {
        branch(9);
    }

    @Test
    void totalsOfJavacAgreeWithTheJvmsCount() {
        checkRealProgram(Javac.class, 1, "com.sun.tools.javac.");
    }

    @Test
    void totalsOfH2AgreeWithTheJvmsCount() {
        checkRealProgram(H2.class, 1000, "org.h2.");
    }

    private static void checkRealProgram(Class<?> main, int work, String code) {
        for (Jdk jdk : Build.LONG ? Jdk.all() : List.of(Jdk.newest())) {
            Result run = Jvm.on(jdk).flags("-XX:TieredStopAtLevel=1").agent("interval=32k,file=p.pb.gz").main(main, work).run().succeeded();
            assertThat((double) Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc", "-n", 1).totalBytes())
                    .as("%s", jdk).isCloseTo(run.figure("ALLOCATED_BYTES"), withinPercentage(5));
            String top = new Program(Needs.program("go"), "tool", "pprof", "-top", "-sample_index=alloc_space", run.file("p.pb.gz"))
                    .run().succeeded().stdout();
            assertThat(top).contains("Type: alloc_space", code);
        }
    }

    private static void branch(int depth) {
        if (depth == 0) {
            leaf();
        } else {
            branch(depth - 1);
            branch(depth - 1);
        }
    }

    private static void leaf() {
        kibibytes(2 << 10);
    }

    private static void own() {
        kibibytes(4 << 10);
    }

    private static void other() {
        kibibytes(512 << 10);
    }

    private static void kibibytes(int count) {
        for (int index = 0; index < count; index++) {
            Sampled.sink = new long[(1024 - 16) / Long.BYTES];
        }
    }
}
