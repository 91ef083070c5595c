package agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import dev.heapmon.SamplingStats;
import dev.heapmon.Trace;
import harness.Build;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ConcurrencyTest {
    private static final int THREADS = 24;

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void threadsAllocateWhileAnotherStartsStopsAndQueries(Jdk jdk) {
        Collector collector = List.of(Collector.PARALLEL, Collector.G1, Collector.ZGC).get(jdk.feature() % 3);
        String errors = Jvm.on(jdk).collector(collector).flags("-Xmx256m").agent("paused")
                .scenario(ConcurrencyTest.class, "startAndStop", Build.LONG ? 300 : 6).run().succeeded().stderr();
        assertThat(errors).isEmpty();
    }

    static void startAndStop(String rounds) throws IOException {
        for (int number = 0; number < THREADS; number++) {
            Thread thread = new Thread(ConcurrencyTest::allocate, "allocator-" + number);
            thread.setDaemon(true);
            thread.start();
        }
        HeapMonitor.onCollected(dead -> Sampled.sink = dead.get(0));
        for (int round = 0; round < Integer.parseInt(rounds); round++) {
            HeapMonitor.start(64 << 10, 100);
            Sampled.await("samples", () -> HeapMonitor.stats().sampleCount() > 50);
            HeapMonitor.setInterval(round % 2 == 0 ? 32 << 10 : 1 << 20);
            if (round % 3 == 0) {
                Sampled.collect();
                HeapMonitor.dump(Path.of("p.pb.gz"));
            }
            for (List<Trace> traces : List.of(HeapMonitor.liveTraces(), HeapMonitor.cachedTraces(),
                    HeapMonitor.garbageTraces(), HeapMonitor.frequentGarbageTraces())) {
                assertThat(Sampled.at("allocate", traces))
                        .allMatch(trace -> trace.threadName().startsWith("allocator-") && trace.weight() >= 1);
            }
            HeapMonitor.stop();
            // A sample that was under way at the stop counts as dropped, once it arrives.
            SamplingStats stats = HeapMonitor.stats();
            assertThat(HeapMonitor.liveTraces().size() + stats.garbageCollectedSamples() + stats.droppedSamples())
                    .isEqualTo(stats.sampleCount());
        }
    }

    /** It rests a little, so that the thread that queries gets its turn on two cores. */
    private static void allocate() {
        for (int round = 0; ; round++) {
            Sampled.sink = new byte[round % 2000];
            if (round % 20 == 0) {
                LockSupport.parkNanos(10_000_000);
            }
        }
    }
}
