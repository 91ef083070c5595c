package lines;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Running;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Buffers that are never released make a pool grow, and most often at the hands of a handler that does release. */
class NettyTest {
    /** The leak detector follows one buffer in so many. The long form has its default. */
    private static final int DETECTOR_INTERVAL = Build.LONG ? 128 : 16;
    /** It then misses them all once in nine million runs. */
    private static final int REQUESTS = 16 * DETECTOR_INTERVAL;
    /** The short form leaks 4 MiB, and must outweigh G1's 2 MiB by many standard deviations. */
    private static final String OPTIONS = Build.LONG ? "native=detail" : "native=detail,native-interval=16k";

    @ParameterizedTest
    @ValueSource(strings = {"pooled", "adaptive"})
    void thePoolIsNamedAndTheHandlerThatNeverReleases(String allocator) {
        try (Running jvm = serve(List.of("-Dio.netty.allocator.type=" + allocator), "good,scratch")) {
            String atFault = jvm.awaitLine("LEAKS_AT");
            String stacks = Heapmon.text("top", jvm.pid(), "--gc", "--view", "native", "--by", "stack");
            assertThat(stacks).contains("chunks of Netty's buffer pool", "heapmon heap " + jvm.pid());
            // The JVM's own small blocks may be sampled under any handler.
            assertThat(Heapmon.report("top", jvm.pid(), "--view", "native", "--by", "stack").sites)
                    .filteredOn(site -> site.frames.stream().anyMatch(frame -> frame.matches("io\\.netty\\.buffer\\..*\\.newChunk.*")))
                    .isNotEmpty().noneMatch(site -> site.toString().contains("GoodHandler"));

            Report lines = Heapmon.report("top", jvm.pid(), "--view", "native", "--by", "line");
            assertThat(lines.sites.get(0).frames.get(0)).contains("io.netty.buffer.", ".newChunk");
            for (String verb : List.of("top", "leaks")) {
                assertThat(Heapmon.text(verb, jvm.pid()).lines().limit(10))
                        .anyMatch(line -> line.contains("never released: they were taken at " + atFault + "."));
            }
            jvm.finish().succeeded();
        }
    }

    @Test
    void aHandlerThatReleasesGetsNoWord() {
        try (Running jvm = serve(List.of(), "good")) {
            jvm.awaitLine("LEAKS_AT");
            assertThat(Heapmon.text("top", jvm.pid(), "--gc", "--view", "native")).doesNotContain("never released");
        }
    }

    @Test
    void anInboundMessageIsTracedToTheHandlerThatHadItLast() {
        try (Running jvm = serve(List.of("-Dio.netty.leakDetection.level=advanced"), "upload")) {
            jvm.awaitLine("LEAKS_AT");
            assertThat(Heapmon.text("top", jvm.pid(), "--gc")).containsPattern("passed those last to .*UploadHandler");
        }
    }

    private static Running serve(List<String> flags, String paths) {
        return Jvm.on(Jdk.newest()).flags("-XX:TieredStopAtLevel=1", "-Xmx256m", flags)
                .flags("-Dio.netty.leakDetection.samplingInterval=" + DETECTOR_INTERVAL).agent(OPTIONS)
                .main(PooledBuffers.class, REQUESTS, paths).start();
    }
}
