package agent;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Report;
import harness.Running;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Collections that the JVM claims and does not run, and those that it runs and does not announce. */
class ForcedCollectionTest {
    private static final int DROPPED_BYTES = 32 << 20;
    private static final String NOT_RUN = "The collection that was asked for did not run";

    private static List<byte[]> old = new ArrayList<>();

    /** From JDK 21 the JVM itself waits for critical sections. */
    static Stream<Arguments> oldestJdksAndCollectors() {
        return Jdk.all().stream().limit(2).flatMap(jdk -> Stream.of(Collector.G1, Collector.SERIAL).map(it -> Arguments.of(jdk, it)));
    }

    @ParameterizedTest
    @MethodSource("oldestJdksAndCollectors")
    void criticalSectionsDoNotKeepItFromCollecting(Jdk jdk, Collector collector) {
        // The check of JNI calls would hand out copies, and so hold no collection off.
        try (Running jvm = dropping(Jvm.unchecked(jdk).collector(collector), "compress")) {
            Report report = Heapmon.report("top", jvm.pid(), "--gc");
            assertThat(report.at("fill", "byte[]")).allMatch(site -> site.objects < 100);
            assertThat(report.notes()).noneMatch(note -> note.contains(NOT_RUN));
        }
    }

    @Test
    void aCollectionThatIsForbiddenIsSaidNotToHaveRun() {
        Needs.that(Collector.SHENANDOAH.isIn(Jdk.newest()), "a JDK with Shenandoah");
        try (Running jvm = dropping(Jvm.on(Jdk.newest()).collector(Collector.SHENANDOAH).flags("-XX:+DisableExplicitGC"), "idle")) {
            Report report = Heapmon.report("top", jvm.pid(), "--gc");
            boolean isGone = report.bytesUnder("fill") < DROPPED_BYTES / 10;
            assertThat(report.notes().stream().anyMatch(note -> note.contains(NOT_RUN) && note.contains("DisableExplicitGC")))
                    .as("%s", report.notes()).isNotEqualTo(isGone);
        }
    }

    @Test
    void epsilonIsSaidNotToCollect() {
        try (Running jvm = dropping(Jvm.on(Jdk.newest()).collector(Collector.EPSILON), "idle")) {
            assertThat(Heapmon.text("top", jvm.pid(), "--gc")).contains(NOT_RUN, "Epsilon never collects");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"PARALLEL", "SERIAL", "G1"})
    void aClassHistogramsCollectionIsNoticed(Collector collector) {
        for (Jdk jdk : Jdk.all().subList(0, Math.min(2, Jdk.all().size()))) {
            try (Running jvm = dropping(Jvm.on(jdk).collector(collector), "idle")) {
                assertEstimates("before", Heapmon.report("top", jvm.pid()).bytesUnder("fill"), DROPPED_BYTES, 64 << 10, 0.02);
                new Program(jdk.tool("jcmd"), jvm.pid(), "GC.class_histogram").run().succeeded();
                assertThat(Heapmon.report("top", jvm.pid()).bytesUnder("fill")).isLessThan(1 << 20);
            }
        }
    }

    private static Running dropping(Jvm jvm, String then) {
        Running running = jvm.flags("-Xmx256m").agent("interval=64k").scenario(ForcedCollectionTest.class, "drop", then).start();
        running.awaitLine("DROPPED");
        return running;
    }

    static void drop(String then) throws IOException {
        byte[] input = new byte[1 << 18];
        byte[] output = new byte[1 << 19];
        new Random(1).nextBytes(input);
        Deflater deflater = new Deflater();
        fill();
        System.gc();
        old = null;
        System.out.println("DROPPED");
        while (then.equals("compress")) {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
        }
        System.in.read();
    }

    private static void fill() {
        for (int index = 0; index < DROPPED_BYTES / 1024; index++) {
            old.add(new byte[1008]);
        }
    }
}
