package agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import dev.heapmon.Trace;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.Humongous;

/** G1's humongous arrays are followed by region, so that G1 can still free them early. */
class HumongousTest {
    private static final int MIB = 1 << 20;
    private static final List<byte[]> KEPT = new ArrayList<>();

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void shortLivedOnesCauseNoFullCollectionAndLeakedOnesAreFound(Jdk jdk) {
        Result run = Jvm.on(jdk).collector(Collector.G1).flags("-Xms512m", "-Xmx512m").agent("interval=64k,file=p.pb.gz")
                .main(Humongous.class, 600, 100, 20).run().succeeded();
        assertThat(run.figure("FULL_COLLECTIONS")).isZero();
        // At this interval every one of them is sampled.
        Report live = Heapmon.report("top", run.file("p.pb.gz"), "--view", "live");
        assertThat(live.at("leak", "byte[]")).filteredOn(site -> site.bytes > MIB).extracting(site -> site.objects).containsExactly(20L);
        // Only young collections have run since, and the last has freed all but the one in use.
        assertThat(Heapmon.report("top", run.file("p.pb.gz")).bytesUnder("discard")).isLessThan(4L * Humongous.ARRAY_BYTES);
    }

    @ParameterizedTest
    @CsvSource({"21, -XX:+UsePerfData", "21, -XX:-UsePerfData", "25, -XX:+UsePerfData", "25, -XX:+UseCompactObjectHeaders"})
    void thoseThatALastResortCollectionMovesAreStillToldApart(int feature, String flag) {
        Jvm.on(Jdk.of(feature)).collector(Collector.G1).flags("-Xms128m", "-Xmx128m", "-XX:G1HeapRegionSize=1m", flag)
                .agent("interval=16k").scenario(HumongousTest.class, "fragmentAndCompact").run().succeeded();
    }

    static void fragmentAndCompact() {
        // Each has a size of its own, and two regions. Every other one goes, so no gap is larger than the last.
        for (int index = 0; index < 54; index++) {
            fragment(index);
        }
        for (int index = 53; index >= 0; index -= 2) {
            KEPT.remove(index);
        }
        // Without moving the others there is no room for this.
        Sampled.sink = new byte[48 * MIB];
        assertOnlyTheKeptAreLive();
        KEPT.subList(5, 20).clear();
        Sampled.collect();
        assertOnlyTheKeptAreLive();
    }

    private static void fragment(int index) {
        KEPT.add(new byte[MIB + MIB / 2 + index * 1024]);
    }

    private static void assertOnlyTheKeptAreLive() {
        HeapMonitor.sync();
        List<Long> live = Sampled.at("fragment", HeapMonitor.liveTraces()).stream()
                .map(Trace::size).filter(size -> size > MIB).map(size -> size / 1024).collect(Collectors.toList());
        assertThat(live).containsExactlyInAnyOrderElementsOf(KEPT.stream().map(array -> array.length / 1024L).collect(Collectors.toList()));
    }
}
