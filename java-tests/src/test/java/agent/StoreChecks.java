package agent;

import static agent.Sampled.SELDOM;
import static agent.Sampled.at;
import static agent.Sampled.collect;
import static agent.Sampled.exactly;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import agent.Checks.Check;
import dev.heapmon.HeapMonitor;
import dev.heapmon.SamplingStats;
import dev.heapmon.Trace;
import harness.Report;
import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/** What each store means, and what a stop and a start do to them. */
final class StoreChecks {
    private static final int SIZE = 1024;

    @Check
    static void liveHoldsTheNewestAndCachedOnlySurvivors() {
        HeapMonitor.start(SELDOM, 1000);
        Object[] early = new Object[30];
        Object[] late = new Object[20];
        exactly(() -> first(early));
        assertThat(at("first", HeapMonitor.liveTraces())).hasSize(30);
        assertThat(HeapMonitor.cachedTraces()).isEmpty();

        Arrays.fill(early, 0, 10, null);
        collect();
        exactly(() -> second(late));
        assertThat(at("first", HeapMonitor.liveTraces())).hasSize(20);
        assertThat(at("second", HeapMonitor.liveTraces())).hasSize(20);
        assertThat(at("first", HeapMonitor.cachedTraces())).hasSize(20);
        assertThat(at("second", HeapMonitor.cachedTraces())).isEmpty();
        assertThat(at("first", HeapMonitor.garbageTraces())).hasSize(10);
        assertThat(at("first", HeapMonitor.frequentGarbageTraces())).hasSize(10);
        assertThat(HeapMonitor.stats().collections()).isOne();
        Reference.reachabilityFence(early);
        Reference.reachabilityFence(late);
    }

    @Check
    static void garbageHoldsTheLatestDeathsAndFrequentAFairShareOfAll() {
        HeapMonitor.start(SELDOM, 400);
        exactly(() -> first(new Object[3000]));
        collect();
        exactly(() -> second(new Object[1000]));
        collect();
        List<Trace> ring = HeapMonitor.garbageTraces();
        List<Trace> reservoir = HeapMonitor.frequentGarbageTraces();
        assertThat(ring).hasSize(400);
        assertThat(at("first", ring)).isEmpty();
        assertThat(reservoir).hasSize(400);
        // 300 are expected, with a standard deviation under 9.
        assertThat(at("first", reservoir)).hasSizeBetween(255, 345);
    }

    @Check
    static void allocKeepsEverythingAndPeakTheLargestHeap() throws IOException {
        for (String view : List.of("alloc", "peak", "cached")) {
            HeapMonitor.start("view=" + view + ",interval=" + SELDOM);
            Object[] kept = new Object[200];
            exactly(() -> first(kept));
            collect();
            Arrays.fill(kept, null);
            Object[] fewer = new Object[50];
            exactly(() -> second(fewer));
            collect();
            HeapMonitor.dump(Path.of("view.json"));
            HeapMonitor.stop();
            Reference.reachabilityFence(fewer);

            Report report = Report.read(Path.of("view.json"));
            assertThat(report.bytesUnder("first")).as(view).isEqualTo(view.equals("cached") ? 0 : 200 * SIZE);
            assertThat(report.bytesUnder("second")).as(view).isEqualTo(view.equals("peak") ? 0 : 50 * SIZE);
        }
    }

    @Check
    static void aStopFreezesTheStoresAndAStartEmptiesThem() {
        HeapMonitor.start(0, 1000);
        Object[] kept = new Object[10];
        first(kept);
        HeapMonitor.stop();
        long samples = HeapMonitor.stats().sampleCount();
        second(kept);
        collect();
        assertThat(HeapMonitor.isEnabled()).isFalse();
        assertThat(at("first", HeapMonitor.liveTraces())).hasSize(10);
        assertThat(at("second", HeapMonitor.liveTraces())).isEmpty();
        assertThat(HeapMonitor.stats().sampleCount()).isEqualTo(samples);

        HeapMonitor.start(0, 1000);
        second(kept);
        HeapMonitor.setInterval(SELDOM);
        assertThat(HeapMonitor.isEnabled()).isTrue();
        assertThat(HeapMonitor.interval()).isEqualTo(SELDOM);
        assertThat(at("first", HeapMonitor.liveTraces())).isEmpty();
        assertThat(at("second", HeapMonitor.liveTraces())).hasSize(10);
    }

    @Check
    static void aSampleKeepsNothingAlive() {
        HeapMonitor.start(SELDOM, 10);
        Object[] kept = new Object[1];
        exactly(() -> first(kept));
        List<Trace> held = at("first", HeapMonitor.liveTraces());
        WeakReference<Object> object = new WeakReference<>(kept[0]);
        kept[0] = null;
        collect();
        assertThat(object.get()).isNull();
        assertThat(held).hasSize(1).isEqualTo(at("first", HeapMonitor.garbageTraces()));
    }

    @Check
    static void resultsCannotBeChanged() {
        HeapMonitor.start(SELDOM, 10);
        exactly(() -> first(new Object[1]));
        List<Trace> traces = HeapMonitor.liveTraces();
        assertThatThrownBy(traces::clear).isInstanceOf(UnsupportedOperationException.class);
        assertThatThrownBy(traces.get(0).frames()::clear).isInstanceOf(UnsupportedOperationException.class);
    }

    @Check
    static void statsAccountForEverySample() {
        HeapMonitor.start("interval=64k");
        Object[] kept = new Object[1000];
        for (int round = 0; round < 128; round++) {
            first(kept);
        }
        collect();
        HeapMonitor.stop();
        SamplingStats stats = HeapMonitor.stats();
        List<Trace> live = HeapMonitor.liveTraces();
        // About 2,000 samples, so a standard deviation is 2.2%.
        assertThat((double) stats.sampleCount()).isCloseTo(128.0 * kept.length * SIZE / 65_536, withinPercentage(13));
        assertThat(stats.garbageCollectedSamples() + live.size()).isEqualTo(stats.sampleCount());
        assertThat(stats.droppedSamples()).isZero();
        assertThat(stats.meanInterval()).isCloseTo(65_536, withinPercentage(2));
        double depth = at("first", HeapMonitor.garbageTraces()).get(0).frames().size();
        assertThat(stats.meanStackDepth()).isCloseTo(depth, withinPercentage(10));
        assertThat(stats.collections()).isOne();
        assertThat(stats.memoryBytes()).isBetween(10_000L, 64L << 20);
        assertThat(stats.samplingTime()).isGreaterThan(Duration.ofNanos(50 * stats.sampleCount()));
    }

    private static void first(Object[] into) {
        for (int index = 0; index < into.length; index++) {
            into[index] = new byte[SIZE - 16];
        }
        Sampled.sink = into[0];
    }

    private static void second(Object[] into) {
        for (int index = 0; index < into.length; index++) {
            into[index] = new byte[SIZE - 16];
        }
        Sampled.sink = into[0];
    }
}
