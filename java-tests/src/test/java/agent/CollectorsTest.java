package agent;

import static agent.Sampled.SELDOM;
import static agent.Sampled.assertEstimates;
import static agent.Sampled.at;
import static agent.Sampled.await;
import static agent.Sampled.bytes;
import static agent.Sampled.collect;
import static agent.Sampled.exactly;
import static org.assertj.core.api.Assertions.assertThat;

import agent.Checks.Check;
import dev.heapmon.HeapMonitor;
import dev.heapmon.Trace;
import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import workloads.LiveSet;

/** Sweeps and lifetimes under each collector. */
class CollectorsTest {
    private static final int SIZE = 1024;

    /** The short form takes each collector on the newest JDK, and on 17 the concurrent ones, which differ there. */
    @TestFactory
    Stream<DynamicNode> eachCollector() {
        return Jdk.all().stream().flatMap(jdk -> Stream.of(Collector.values())
                .filter(collector -> Build.LONG || jdk == Jdk.newest()
                        || jdk.feature() == 17 && (collector == Collector.ZGC || collector == Collector.SHENANDOAH))
                .filter(collector -> collector != Collector.EPSILON && collector.isIn(jdk))
                .map(collector -> Checks.run(collector + " on " + jdk, roomy(jdk).collector(collector), CollectorsTest.class)));
    }

    /** The other side of {@link Jvm#on}: the concurrent collectors with checks of JNI calls, and the default without. */
    @TestFactory
    Stream<DynamicNode> withTheOtherSettingOfJniChecks() {
        return Stream.of(Collector.G1, Collector.ZGC, Collector.SHENANDOAH)
                .filter(collector -> collector.isIn(Jdk.newest()))
                .map(collector -> Checks.run(collector,
                        roomy(Jdk.newest()).collector(collector).checkJni(collector != Collector.G1), CollectorsTest.class));
    }

    @TestFactory
    DynamicNode withoutTheJvmsCounters() {
        return Checks.run("G1", roomy(Jdk.newest()).collector(Collector.G1).flags("-XX:-UsePerfData"), CollectorsTest.class);
    }

    @Test
    void underEpsilonAllIsLive() {
        Result run = Jvm.on(Jdk.newest()).collector(Collector.EPSILON).flags("-Xmx256m").agent("interval=32k,gc,file=p.json")
                .main(LiveSet.class, 32).run().succeeded();
        Report report = Report.read(run.file("p.json"));
        assertThat(report.json.get("view").getAsString()).isEqualTo("live");
        assertThat(report.notes()).anyMatch(note -> note.contains("Epsilon"));
        assertEstimates("discard", report.bytesUnder("discard"), 48 << 20, 32 << 10, 0);
    }

    @Test
    void generationalZgcIsLeftItsHeap() {
        Result run = Jvm.on(Jdk.atLeast(25)).collector(Collector.ZGC).flags("-Xmx256m").agent("view=alloc,file=p.json")
                .scenario(CollectorsTest.class, "churnLargeArrays").run().succeeded();
        Report report = Report.read(run.file("p.json"));
        assertThat(report.notes()).anyMatch(note -> note.contains("Generational ZGC"));
        assertEstimates("large", report.bytesUnder("churnLargeArrays"), 1000L << 20, 512 << 10, 0);
    }

    static void churnLargeArrays() {
        for (int round = 0; round < 1000; round++) {
            Sampled.sink = new byte[(1 << 20) - 16];
            if (round % 20 == 0) {
                assertThat(HeapMonitor.liveTraces().stream().mapToLong(Trace::size).sum()).isLessThan(256 / 16 << 20);
            }
        }
    }

    @Test
    void sweepsCoalesce() {
        Result run = Jvm.on(Jdk.newest()).collector(Collector.SERIAL).flags("-Xmn512k").agent("file=p.json")
                .scenario(CollectorsTest.class, "collectOften").run().succeeded();
        Report report = Report.read(run.file("p.json"));
        assertThat(report.stats().get("collections").getAsLong()).isGreaterThan(1000);
        assertThat(report.stats().get("sweeps").getAsLong()).isBetween(2L, report.json.get("duration_millis").getAsLong() / 10 + 2);
    }

    static void collectOften() {
        garbage(500_000);
    }

    @Test
    void topShowsLifetimes() {
        Result run = roomy(Jdk.newest()).scenario(CollectorsTest.class, "agesCountCyclesAndNotPauses").run().succeeded();
        Report report = Heapmon.report("top", run.file("ages.pb.gz"), "--lifetimes", "--view", "alloc");
        Report.Site site = report.under("fill").get(0);
        assertThat(site.json.get("allocated_bytes").getAsLong()).isEqualTo(100 * SIZE);
        assertThat(site.json.get("died_young_share").getAsDouble()).isEqualTo(0.4);
        assertThat(site.json.get("medium_lived_bytes").getAsLong()).isEqualTo(50 * SIZE);
        assertThat(site.json.getAsJsonArray("dead_bytes_by_collections").asList())
                .extracting(bucket -> bucket.getAsJsonObject().get("bytes").getAsInt() / SIZE)
                .containsExactly(40, 30, 20, 0, 0, 0, 0);
        assertThat(Heapmon.report("top", run.file("ages.pb.gz"), "--view", "medium-lived").bytesUnder("fill")).isEqualTo(50 * SIZE);
    }

    /** First by name, while the heap is too empty for a collector to start by itself. */
    @Check
    static void agesCountCyclesAndNotPauses() throws IOException {
        HeapMonitor.start(SELDOM, 1000);
        Object[] kept = new Object[100];
        exactly(() -> fill(kept));
        for (int dropped : new int[] {40, 70, 70, 90}) {
            Arrays.fill(kept, 0, dropped, null);
            collect();
        }
        HeapMonitor.stop();
        HeapMonitor.dump(Path.of("ages.pb.gz"));
        Reference.reachabilityFence(kept);

        List<Trace> dead = at("fill", HeapMonitor.garbageTraces());
        assertThat(HeapMonitor.stats().collections()).isEqualTo(4);
        assertThat(Stream.of(0, 1, 2, 3).map(age -> dead.stream().filter(trace -> trace.collectionsSurvived() == age).count()))
                .containsExactly(40L, 30L, 0L, 20L);
        assertThat(dead.get(89).age()).isGreaterThan(dead.get(0).age());
        assertThat(at("fill", HeapMonitor.cachedTraces())).hasSize(10).allMatch(trace -> trace.collectionsSurvived() == 4);
    }

    @Check
    static void collectionsThatComeByThemselvesAreSwept() {
        HeapMonitor.start("interval=64k");
        List<Object[]> kept = new ArrayList<>();
        for (int round = 0; round < 16; round++) {
            kept.add(new Object[1024]);
            fill(kept.get(round));
        }
        await("deaths with no forced collection", () -> {
            garbage(4096);
            return HeapMonitor.stats().garbageCollectedSamples() > 100;
        });
        Sampled.sink = null;
        collect();
        assertThat(at("garbage", HeapMonitor.liveTraces())).noneMatch(trace -> trace.size() == SIZE);
        assertThat(at("garbage", HeapMonitor.garbageTraces())).anyMatch(trace -> trace.size() == SIZE);
        assertThat(at("fill", HeapMonitor.garbageTraces())).noneMatch(trace -> trace.size() == SIZE);
        assertEstimates("kept", bytes(at("fill", HeapMonitor.cachedTraces())), 16 << 20, 64 << 10, 0.05);
        Reference.reachabilityFence(kept);
    }

    @Check
    static void syncShowsEveryDeathHoweverFastCollectionsFollow() {
        HeapMonitor.start(SELDOM, 1000);
        Object[] kept = new Object[10];
        exactly(() -> fill(kept));
        for (int index = 0; index < kept.length; index++) {
            System.gc();
            kept[index] = null;
            collect();
            assertThat(HeapMonitor.stats().collections()).isBetween(index + 1L, 2L * index + 3);
            assertThat(at("fill", HeapMonitor.cachedTraces())).hasSize(kept.length - index - 1);
        }
    }

    private static Jvm roomy(Jdk jdk) {
        return Jvm.on(jdk).agent("paused").flags("-Xms512m", "-Xmx512m", "-Xmn64m");
    }

    private static void fill(Object[] into) {
        for (int index = 0; index < into.length; index++) {
            into[index] = new byte[SIZE - 16];
        }
    }

    private static void garbage(int count) {
        for (int index = 0; index < count; index++) {
            Sampled.sink = new byte[SIZE - 16];
        }
    }
}
