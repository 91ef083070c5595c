package leaks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import dev.heapmon.Trace;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A look at a weak reference in the middle of concurrent marking must not keep its object alive. */
class MarkingTest {
    static Object[] slowToMark;
    static Object garbage;

    @ParameterizedTest
    @EnumSource(names = {"ZGC", "SHENANDOAH"})
    void everyCycleIsNoticed(Collector collector) {
        Jvm.on(Jdk.newest()).collector(collector).flags("-Xmx1g").agent("").scenario(MarkingTest.class, "collect").run().succeeded();
    }

    static void collect() throws InterruptedException {
        for (int i = 0; i < 3_000_000; i++) {
            slowToMark = new Object[] {slowToMark};
        }
        for (int cycle = 0; cycle < 3; cycle++) {
            makeGarbage();
            Thread asker = new Thread(() -> {
                while (!Thread.interrupted()) {
                    HeapMonitor.sync();
                }
            });
            asker.start();
            System.gc();
            asker.interrupt();
            asker.join();
            HeapMonitor.sync();
            assertThat(HeapMonitor.liveTraces()).noneMatch(MarkingTest::isTheGarbage);
        }
        assertThat(HeapMonitor.garbageTraces()).anyMatch(MarkingTest::isTheGarbage);
    }

    private static boolean isTheGarbage(Trace trace) {
        return trace.className().equals("long[]") && trace.frames().get(0).getMethodName().equals("makeGarbage");
    }

    private static void makeGarbage() {
        for (int i = 0; i < 100; i++) {
            garbage = new long[8 << 10];
        }
        garbage = null;
    }
}
