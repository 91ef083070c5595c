package offheap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Running;
import java.io.IOException;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code heapmon native} on a JVM that has no agent. */
class UntrackedTest {
    private static final long HEAP_BYTES = 96 << 20;

    @ParameterizedTest
    @MethodSource("offheap.AgreementTest#collectors")
    void theHeapIsFoundFromOutside(Jdk jdk, Collector collector) throws IOException {
        try (Running jvm = start(Jvm.on(jdk).collector(collector))) {
            NativeReport report = new NativeReport(jvm.pid());
            assertThat(report.json.get("tracked").getAsBoolean()).isFalse();
            // On JDK 20 and 22, Parallel ignores AlwaysPreTouch. Its heap is the lowest mapping.
            boolean isUntouched = collector == Collector.PARALLEL && Set.of(20, 22).contains(jdk.feature());
            long touched = isUntouched ? AgreementTest.firstRss(jvm, "smaps") : HEAP_BYTES;
            assertThat(report.resident("java-heap", "")).isBetween(touched * 99 / 100, touched);
            assertThat(report.resident("thread-stacks", "")).isPositive();
            assertThat(report.resident("jvm", "code cache")).isPositive();
            assertThat(report.resident("mapped-files", "libraries")).isGreaterThan(4 << 20);
            assertThat(report.ledger().get("rss_bytes").getAsLong()).isCloseTo(AgreementTest.kernelsRss(jvm), withinPercentage(5));
            report.assertLedgerExplains();
        }
    }

    @ParameterizedTest
    @MethodSource("offheap.AgreementTest#lateCollectors")
    void aDatabaseIsExplained(Jdk jdk, Collector collector) {
        Jvm jvm = Jvm.on(jdk).collector(collector).flags("-Xmx256m");
        try (Running running = jvm.scenario(AgreementTest.class, "runH2AndWait", "500").start()) {
            running.awaitLine("WAITING");
            new NativeReport(running.pid()).assertLedgerExplains();
        }
    }

    @Test
    void aHeapAtAHighAddressIsFoundByItsSize() {
        try (Running jvm = start(Jvm.on(Jdk.newest()).collector(Collector.G1).flags("-XX:-UseCompressedOops", "-XX:HeapBaseMinAddress=64g"))) {
            // The regions of the class archive may be a short mapping of their own.
            assertThat(new NativeReport(jvm.pid()).resident("java-heap", "")).isBetween(HEAP_BYTES - (4 << 20), HEAP_BYTES);
        }
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theSpaceForClassesIsNotTakenForAHeapOfItsSize(Jdk jdk) {
        Jvm jvm = Jvm.on(jdk).collector(Collector.G1).flags("-XX:-UseCompressedOops", "-Xshare:off");
        try (Running running = start(jvm.flags("-XX:CompressedClassSpaceSize=" + HEAP_BYTES))) {
            assertThat(new NativeReport(running.pid()).resident("java-heap", "")).isBetween(HEAP_BYTES * 99 / 100, HEAP_BYTES);
        }
    }

    @Test
    void aHeapThatCannotBeFoundIsSaidToBeMissing() {
        try (Running jvm = start(Jvm.on(Jdk.newest()).collector(Collector.G1).flags("-XX:-UsePerfData"))) {
            assertThat(new NativeReport(jvm.pid()).resident("java-heap", "")).isZero();
            assertThat(Heapmon.text("native", jvm.pid()))
                    .contains("the Java heap, which was not found", "heapmon attach " + jvm.pid() + " --native detail");
        }
    }

    static void await() throws IOException {
        System.out.println("READY");
        System.in.read();
    }

    private static Running start(Jvm jvm) {
        Running running = jvm.flags("-Xms" + HEAP_BYTES, "-Xmx" + HEAP_BYTES, "-XX:+AlwaysPreTouch").scenario(UntrackedTest.class, "await").start();
        running.awaitLine("READY");
        return running;
    }
}
