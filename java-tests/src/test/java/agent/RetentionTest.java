package agent;

import static agent.Sampled.assertEstimates;
import static agent.Sampled.at;
import static agent.Sampled.bytes;
import static agent.Sampled.collect;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import dev.heapmon.Trace;
import harness.Build;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import workloads.LinkedDocuments;

/** Following an object must not make a generational collector keep the garbage that it reaches. */
class RetentionTest {
    private static final int DOCUMENTS = Build.LONG ? 4000 : 2000;
    private static final int INTERVAL = 64 << 10;

    private static Link leaked;

    /** Following every sample gave ten times the old collections, and a stall for every 30 documents. */
    @ParameterizedTest
    @ValueSource(ints = {0, 20})
    void generationalZgcKeepsFewDeadDocuments(int depth) throws IOException {
        for (Jdk jdk : Build.LONG ? List.of(Jdk.of(21), Jdk.atLeast(21)) : List.of(Jdk.atLeast(21))) {
            Result plain = documents(generationalZgc(jdk), depth);
            Result sampled = documents(generationalZgc(jdk).agent("view=alloc,file=p.json"), depth);
            Report report = Report.read(sampled.file("p.json"));

            // About 60 from one stack and 110 from many, and two more for each second. An old collection that finds the
            // document in hand alive earns its sites up to 64 * (1 + ln(4000 / 64)) more.
            long seconds = report.json.get("duration_millis").getAsLong() / 1000;
            assertThat(figure(report, "samples") - figure(report, "unfollowed_samples"))
                    .isBetween(20L, 180 + 3 * seconds + 330 * figure(report, "collections"));
            assertThat(logged(sampled, "Major Collection.*->")).isLessThanOrEqualTo(logged(plain, "Major Collection.*->") + 4);
            assertThat(logged(sampled, "Allocation Stall \\(main")).isLessThanOrEqualTo(logged(plain, "Allocation Stall \\(main") + 15);
            assertEstimates("allocated", report.bytesUnder("serve"), DOCUMENTS * 14_465.0 * 72, 512 << 10, 0.03);
            assertThat(report.notes()).anyMatch(note -> note.contains("were not followed"));
        }
    }

    /** Its young collections clear weak references, so nothing need be held back. */
    @Test
    void generationalShenandoahLetsFollowedDocumentsDie() throws IOException {
        Jvm jvm = Jvm.unchecked(Jdk.atLeast(25)).collector(Collector.SHENANDOAH).flags("-XX:ShenandoahGCMode=generational");
        Result run = documents(jvm.agent("view=medium-lived,file=p.json"), 0);
        Report report = Report.read(run.file("p.json"));
        assertThat(figure(report, "dropped_samples")).isZero();
        assertThat(figure(report, "collected_samples")).isGreaterThan(figure(report, "samples") / 3);
        assertThat(report.bytesUnder("serve")).as("outlived a collection").isLessThan(DOCUMENTS / 10L << 20);
    }

    @Test
    void survivorsAndPlainValuesAreAllFollowed() {
        generationalZgc(Jdk.atLeast(21)).flags("-Xmx2g", Jvm.checks(Jdk.newest())).agent("interval=" + INTERVAL)
                .scenario(RetentionTest.class, "leakAmongGarbage").run().succeeded();
    }

    /** A round fits in the heap ten times over, so no collection comes by itself. */
    static void leakAmongGarbage() {
        for (int round = 0; round < 3; round++) {
            for (int count = 0; count < 2_000_000; count++) {
                dropLink();
                dropValue();
                if (count % 10 == 0) {
                    leak();
                }
            }
            List<Trace> live = HeapMonitor.liveTraces();
            assertThat(fresh("dropValue", live)).isNotEmpty().allMatch(RetentionTest::hasOwnWeight);
            if (round > 0) {
                assertThat(fresh("dropLink", live)).hasSizeLessThan(300);
                assertThat(fresh("leak", live)).allMatch(RetentionTest::hasOwnWeight);
                assertEstimates("leaked", bytes(fresh("leak", live)), 200_000 * 24, INTERVAL, 0.05);
            }
            collect();
        }
    }

    private static List<Trace> fresh(String method, List<Trace> traces) {
        return at(method, traces).stream().filter(trace -> trace.collectionsSurvived() == 0).collect(Collectors.toList());
    }

    private static boolean hasOwnWeight(Trace trace) {
        return trace.size() * trace.weight() < 1.1 * INTERVAL;
    }

    private static void dropLink() {
        Sampled.sink = new Link(null);
    }

    private static void dropValue() {
        Sampled.sink = new Value();
    }

    private static void leak() {
        leaked = new Link(leaked);
    }

    private static Jvm generationalZgc(Jdk jdk) {
        return Jvm.unchecked(jdk).collector(Collector.ZGC).flags(jdk.feature() < 23 ? List.of("-XX:+ZGenerational") : List.of());
    }

    private static Result documents(Jvm jvm, int depth) {
        return jvm.flags("-Xmx1g", "-Xlog:gc:file=gc.log").main(LinkedDocuments.class, DOCUMENTS, 50, depth).run().succeeded();
    }

    private static long logged(Result run, String pattern) throws IOException {
        try (Stream<String> lines = Files.lines(run.file("gc.log"))) {
            return lines.filter(line -> line.matches(".*" + pattern + ".*")).count();
        }
    }

    private static long figure(Report report, String name) {
        return report.stats().get(name).getAsLong();
    }

    private static final class Link {
        final Link next;

        Link(Link next) {
            this.next = next;
        }
    }

    private static final class Value {
        static Object shared;

        String name;
        Long count;
        byte[] contents;
    }
}
