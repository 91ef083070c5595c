package platforms;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Report;
import harness.Result;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import stacks.HazardRuns;
import stacks.StackStats;
import workloads.KnownSites;
import workloads.ShortThreads;
import workloads.SmallTlabs;

/** Releases that heapmon does not know, made by changing the tables of one that it does. */
class OtherReleasesTest {
    private static final String NEWER = "release=99";
    private static final int INTERVAL_BYTES = 128 << 10;

    @ParameterizedTest
    @EnumSource(names = {"G1", "ZGC"})
    void aNewerReleaseGetsEveryPathThatItProves(Collector collector) {
        Jdk jdk = Jdk.atLeast(25);
        Jvm jvm = altered(jdk, NEWER).collector(collector).flags("-Xmx256m", HazardRuns.EAGER_JIT).agent("interval=4k,depth=200," + StackStats.FILE);
        Result run = HazardRuns.all(jdk, jvm, 2).run();
        StackStats stats = StackStats.assertAllAgree(run, 256, HazardRuns.causes(jdk));
        assertThat(stats.verified).isLessThan(stats.walked / 2);
        JsonObject all = Report.read(run.file("stats.json")).stats();
        assertThat(all.has("plain_jvmti")).as("%s", all).isFalse();
        assertThat(all.getAsJsonObject("coverage").get("allocated_bytes").getAsLong()).isPositive();
    }

    /** Each change costs one path and no other, and the figures stay right. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', value = {
        "hide=Thread::_allocated_bytes                 | for sampler: the JVM does not export Thread::_allocated_bytes",
        "move=Thread::_allocated_bytes                 | for sampler: the JVM's count of bytes until a sample was not",
        "move=ThreadLocalAllocBuffer::_start           | for sampler: a thread's count of allocated bytes was not",
        "move=ThreadLocalAllocBuffer::_desired_size    | for sampler: the true end of a TLAB was not",
        "hide=G1CollectedHeap::_hrm                    | for humongous objects: the JVM does not export G1CollectedHeap::_hrm",
        "move=G1HeapRegionTable::_length               | for humongous objects: G1's table of regions was not",
        "hide=nmethod::_compile_id                     | jvmti (the JVM does not export nmethod::_compile_id)",
        "move=CodeBlob::_size                          | jvmti (the interpreter's code was not",
        "move=frame::interpreter_frame_last_sp_offset  | jvmti (most walks failed: unexpected debug information)",
        "move=frame::entry_frame_call_wrapper_offset   | jvmti (",
        "move=nmethod::_immutable_data                 | jvmti (most walks failed: unexpected debug information)",
    })
    void whatCannotBeProvedIsLeftToJvmtiAndTheStatsSayWhy(String change, String words) {
        Result run = altered(Jdk.atLeast(25), NEWER + "," + change).collector(Collector.G1).flags("-Xmx256m", "-Xbatch")
                .agent("file=p.pb.gz,interval=" + INTERVAL_BYTES).main(KnownSites.class, 128).run().succeeded();
        assertThat(Heapmon.text("stats", run.file("p.pb.gz")).lines())
                .filteredOn(line -> line.matches("Plain JVMTI.*|Stacks +jvmti.*")).singleElement().asString().contains(words);
        Report report = Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc");
        run.truths().forEach((site, truth) -> assertEstimates(site, report.bytesUnder(site), truth.bytes, INTERVAL_BYTES, 0));
    }

    /** What the JVM's own sampler gets most wrong. */
    static Stream<Arguments> biasedWorkloads() {
        int scale = Build.LONG ? 8 : 1;
        return Jdk.all().stream().filter(jdk -> Build.LONG || jdk.feature() != 21).flatMap(jdk -> Stream.of(
                Arguments.of(jdk, List.of("-Xmx128m", "-XX:+UseSerialGC"), SmallTlabs.class, List.of(300, 1000 * scale)),
                Arguments.of(jdk, List.of("-Xmx256m", "-XX:TLABSize=8k", "-XX:-ResizeTLAB"), SmallTlabs.class, List.of(1, 300 * scale)),
                Arguments.of(jdk, List.of("-Xmx128m"), ShortThreads.class, List.of(2000 * scale, 32, 2)),
                Arguments.of(jdk, List.of("-Xmx256m", "-XX:+UseParallelGC"), KnownSites.class, List.of(512 * scale))));
    }

    @ParameterizedTest
    @MethodSource("biasedWorkloads")
    void withPlainJvmtiErrorBarsCoverTheBias(Jdk jdk, List<String> flags, Class<?> workload, List<Integer> arguments) {
        Result run = altered(jdk, "hide=Thread::_allocated_bytes").flags(flags)
                .agent("view=alloc,file=p.json,interval=" + INTERVAL_BYTES).main(workload, arguments).run().succeeded();
        Report report = Report.read(run.file("p.json"));
        long biasBytes = report.stats().getAsJsonObject("coverage").get("bias_bytes").getAsLong();
        run.truths().forEach((site, truth) ->
                assertEstimates(site, report.bytesUnder(site), truth.bytes, INTERVAL_BYTES, biasBytes / (double) truth.bytes));
        assertThat(report.sites).allSatisfy(site -> {
            assertThat(site.json.get("bytes_low").getAsLong()).isLessThanOrEqualTo(Math.max(0, site.bytes - biasBytes));
            assertThat(site.json.get("bytes_high").getAsLong()).isGreaterThanOrEqualTo(site.bytes + biasBytes);
        });
        if (workload == KnownSites.class) {
            assertThat(biasBytes).as("on one busy thread").isLessThan(report.totalBytes() / (jdk.feature() < 25 ? 2 : 20));
        }
    }

    private static Jvm altered(Jdk jdk, String changes) {
        return Jvm.on(jdk).flags("-agentpath:" + NativeLibrary.of("other_tables") + "=" + changes);
    }
}
