package offheap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.H2;

/** The figures agree with those of the JVM's own tracker, and with the kernel's. */
class AgreementTest {
    private static final Pattern HEAP = Pattern.compile("Java Heap \\(reserved=(\\d+), committed=(\\d+)");
    /** The last is the headers that the JVM's tracker puts on its blocks. */
    private static final Pattern MALLOC = Pattern.compile("\\((?:malloc|arena|tracking overhead)=(\\d+)");
    private static final Pattern RSS = Pattern.compile("Rss: +(\\d+) kB");

    static Stream<Arguments> collectors() {
        return Jdk.all().stream().flatMap(jdk -> (Build.LONG || jdk == Jdk.newest() ? Collector.in(jdk) : List.of(Collector.G1))
                .stream().map(collector -> Arguments.of(jdk, collector)));
    }

    @ParameterizedTest
    @MethodSource("collectors")
    void theHeapAndTheJvmsMallocAgreeWithJcmd(Jdk jdk, Collector collector) {
        Jvm jvm = withOwnTracker(jdk).collector(collector).agent("native=summary,native-interval=0,memory=512m");
        try (Running running = jvm.scenario(AgreementTest.class, "growAndWait").start()) {
            running.awaitLine("READY");
            Reading reading = Reading.whileQuiet(jdk, running);
            reading.assertHeapAgrees();
            long jvmsMalloc = MALLOC.matcher(reading.jcmd).results().mapToLong(found -> Long.parseLong(found.group(1))).sum();
            // In JDK 21 and from 24 the answer counts the buffer that it is written to, which is gone by the time it arrives.
            long replyBuffer = jdk.feature() == 21 || jdk.feature() >= 24 ? 1 << 20 : 0;
            assertThat(reading.report.figure("libjvm.so", "malloc_bytes")).isCloseTo(jvmsMalloc - replyBuffer, withinPercentage(10));
            reading.report.assertLedgerExplains();
            assertThat(reading.report.resident("java-heap", "")).isGreaterThan(48 << 20);
        }
    }

    static long kernelsRss(Running running) throws IOException {
        return firstRss(running, "smaps_rollup");
    }

    static long firstRss(Running running, String file) throws IOException {
        return Long.parseLong(first(RSS, Files.readString(Path.of("/proc/" + running.pid(), file))).group(1)) << 10;
    }

    static Stream<Arguments> lateCollectors() {
        return Build.LONG ? collectors() : Stream.of(Arguments.of(Jdk.all().get(0), Collector.G1), Arguments.of(Jdk.newest(), Collector.ZGC));
    }

    @ParameterizedTest
    @MethodSource("lateCollectors")
    void theHeapAgreesAfterALateAttach(Jdk jdk, Collector collector) {
        try (Running running = withOwnTracker(jdk).collector(collector).scenario(AgreementTest.class, "growAndWait").start()) {
            running.awaitLine("READY");
            Heapmon.text("attach", running.pid(), "--native", "summary");
            Reading reading = Reading.whileQuiet(jdk, running);
            reading.assertHeapAgrees();
            reading.report.assertLedgerExplains();
        }
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theLedgerExplainsH2(Jdk jdk) throws IOException {
        Jvm jvm = Jvm.on(jdk).agent("native=detail").flags("-Xmx256m");
        try (Running running = jvm.scenario(AgreementTest.class, "runH2AndWait", Build.LONG ? "20s" : "500").start()) {
            running.awaitLine("WAITING");
            NativeReport report = new NativeReport(running.pid());
            report.assertLedgerExplains();
            assertThat(report.resident()).isCloseTo(kernelsRss(running), withinPercentage(20));
            for (String area : List.of("java-heap", "jvm", "thread-stacks", "malloc", "mapped-files", "heapmon")) {
                assertThat(report.resident(area, "")).as(area).isPositive();
            }
        }
    }

    static void growAndWait() throws IOException {
        List<byte[]> held = new ArrayList<>();
        while (held.size() < 1000) {
            held.add(new byte[64 << 10]);
        }
        System.out.println("READY");
        System.out.println(System.in.read() + held.size());
    }

    static void runH2AndWait(String length) throws Exception {
        H2.main(new String[] {length});
        System.out.println("WAITING");
        System.in.read();
    }

    private static Jvm withOwnTracker(Jdk jdk) {
        return Jvm.on(jdk).flags("-XX:NativeMemoryTracking=summary", "-Xms16m", "-Xmx256m");
    }

    private static MatchResult first(Pattern pattern, String text) {
        return pattern.matcher(text).results().findFirst().orElseThrow(() -> new AssertionError(pattern + " in " + text));
    }

    private static final class Reading {
        NativeReport report;
        String jcmd;

        /** The JVM frees its compilers' spare arenas every few seconds, so the two must not straddle that. */
        static Reading whileQuiet(Jdk jdk, Running jvm) {
            Reading reading = new Reading();
            jvm.await("a quiet moment", () -> {
                NativeReport before = new NativeReport(jvm.pid());
                reading.jcmd = new Program(jdk.tool("jcmd"), jvm.pid(), "VM.native_memory", "scale=1").run().succeeded().stdout();
                reading.report = new NativeReport(jvm.pid());
                long change = reading.report.figure("libjvm.so", "malloc_bytes") - before.figure("libjvm.so", "malloc_bytes");
                return Math.abs(change) <= before.figure("libjvm.so", "malloc_bytes") / 20
                        && reading.report.figure("Java heap", "committed_bytes") == before.figure("Java heap", "committed_bytes");
            });
            return reading;
        }

        void assertHeapAgrees() {
            MatchResult heap = first(HEAP, jcmd);
            assertThat(report.figure("Java heap", "reserved_bytes")).isCloseTo(Long.parseLong(heap.group(1)), withinPercentage(1));
            assertThat(report.figure("Java heap", "committed_bytes")).isCloseTo(Long.parseLong(heap.group(2)), withinPercentage(1));
        }
    }
}
