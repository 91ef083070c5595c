package labels;

import static dev.heapmon.HeapMonitor.label;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.heapmon.HeapMonitor;
import dev.heapmon.LabelScope;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Whose memory it is, as the command tells it. */
@SuppressWarnings("try")
class TenantsTest {
    /** The error bars are 1.96. */
    private static final double DEVIATIONS = 4.5;
    private static final List<Object> KEPT = Collections.synchronizedList(new ArrayList<>());
    private static final List<Object> SMALL = new ArrayList<>();
    private static volatile Object sink;

    static List<Jdk> serverJdks() {
        return Build.LONG ? Jdk.all() : List.of(Jdk.newest());
    }

    @ParameterizedTest
    @MethodSource("serverJdks")
    void inTomcatEachTenantHasItsOwnBytesAndLeaksNamesTheOneThatLeaks(Jdk jdk) {
        Result run = Jvm.on(jdk).agent("interval=16k,gc,file=p.pb.gz").flags("-XX:TieredStopAtLevel=1", "-Xmx256m")
                .scenario(TenantServer.class, "serve").run().succeeded();
        for (String view : List.of("alloc", "cached")) {
            Map<String, Report.Site> rows = rows("tenant", run.file("p.pb.gz"), "--view", view, "--filter", "newOrder");
            assertThat(rows.keySet()).isEqualTo(TenantServer.TENANTS.keySet());
            rows.forEach((tenant, row) -> assertEstimates(row, run.truths().get(view + "-" + tenant).bytes));
        }
        assertThat(Heapmon.text("leaks", run.file("p.pb.gz"), "--filter", "newOrder").lines().filter(line -> line.startsWith("growing")))
                .singleElement().asString().contains("newOrder", "tenant=initech").doesNotContain("acme", "globex");
        assertThat(Heapmon.report("leaks", run.file("p.pb.gz"), "--by", "tenant", "--label", "tenant").sites)
                .filteredOn(site -> site.json.get("verdict").getAsString().equals("growing"))
                .extracting(site -> site.label("tenant")).containsExactly("initech");
    }

    @Test
    void rootsAreThoseOfTheLabelsOwnObjects() {
        try (Running jvm = Jvm.on(Jdk.newest()).agent("interval=8k,label=zone=eu").flags("-Xmx128m")
                .scenario(TenantsTest.class, "hold").start()) {
            jvm.awaitLine("READY");
            assertThat(Heapmon.text("leaks", jvm.pid(), "--gc", "--roots", "--pause-limit", "10m", "--label", "tenant=small"))
                    .contains("TenantsTest.SMALL").doesNotContain("TenantsTest.KEPT");
        }
    }

    static void hold() throws Exception {
        for (int i = 0; i < 1000; i++) {
            try (LabelScope scope = label("tenant", i % 10 == 0 ? "small" : "large")) {
                (i % 10 == 0 ? SMALL : KEPT).add(new long[2000]);
            }
        }
        System.out.println("READY");
        System.in.read();
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void nativeMemoryHasItsThreadsLabels(Jdk jdk) {
        Result run = Jvm.on(jdk).agent("native=detail,native-interval=4k,file=p.pb.gz")
                .scenario(TenantsTest.class, "compress").run().succeeded();
        Map<String, Report.Site> rows = rows("tenant", run.file("p.pb.gz"), "--view", "native", "--filter", "Deflater.init");
        assertThat(rows).containsOnlyKeys("one", "three", "");
        assertThat((double) rows.get("three").bytes / rows.get("one").bytes).isCloseTo(3, within(0.1));
        assertThat((double) rows.get("").bytes / rows.get("one").bytes).isCloseTo(2, within(0.1));
    }

    static void compress() throws Exception {
        String factory = Runtime.version().feature() >= 21 ? "newVirtualThreadPerTaskExecutor" : "newCachedThreadPool";
        ExecutorService threads = HeapMonitor.wrap((ExecutorService) Executors.class.getMethod(factory).invoke(null));
        for (int round = 0; round < 20; round++) {
            for (String tenant : List.of("one", "three", "", "three", "", "three")) {
                try (LabelScope scope = label("tenant", tenant)) {
                    KEPT.add(new Deflater());
                    CompletableFuture.runAsync(() -> {
                        Thread.yield();
                        KEPT.add(new Deflater());
                    }, threads).join();
                }
            }
        }
        threads.shutdown();
    }

    @Test
    void endlessValuesStayUnderTheCapAndTheHeavyOneStaysRight() {
        Result run = Jvm.on(Jdk.newest()).agent("memory=8m,interval=16k,native=detail,native-interval=16k,file=p.pb.gz")
                .scenario(TenantsTest.class, "request").run().succeeded();
        Report report = Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc", "--by", "request");
        assertThat(report.stats().get("memory_bytes").getAsLong()).isLessThan(8 << 20);
        assertThat(report.stats().get("coarsened_samples").getAsLong()).isZero();
        assertThat(report.notes()).anyMatch(note -> note.contains("has a label whose value was folded into [other]"));
        assertEstimates(rows("request", run.file("p.pb.gz"), "--view", "alloc").get("heavy"), run.truths().get("heavy").bytes);
        assertEstimates(rows("tenant", run.file("p.pb.gz"), "--view", "alloc", "--filter", "long[]").get("acme"),
                run.truths().get("acme").bytes);
        assertThat(rows("tenant", run.file("p.pb.gz"), "--view", "native-alloc", "--filter", "Deflater.init")).containsOnlyKeys("acme");
    }

    static void request() {
        long requests = 0;
        try (LabelScope tenant = label("tenant", "acme")) {
            // Long enough for values to have been folded many times, however slow the agent's worker is.
            for (long end = System.nanoTime() + 2_000_000_000L; requests < 10_000 || System.nanoTime() < end; requests++) {
                try (LabelScope request = label("request", requests % 10 == 0 ? "heavy" : "id-" + requests)) {
                    sink = new long[2046];
                    new Deflater().end();
                }
            }
        }
        System.out.println("TRUTH acme " + requests * 16_384 + "\nTRUTH heavy " + (requests + 9) / 10 * 16_384);
    }

    @Test
    void scopesBeginToCountOnceAnAgentIsAttached() {
        try (Running jvm = Jvm.on(Jdk.newest()).scenario(TenantsTest.class, "work").start()) {
            jvm.awaitLine("READY");
            Heapmon.text("attach", jvm.pid(), "--interval", "16k", "--label", "zone=eu");
            jvm.await("a labelled sample", () -> Heapmon.text("top", jvm.pid(), "--view", "alloc", "--by", "label").contains("tenant=acme, zone=eu"));
        }
    }

    static void work() throws InterruptedException {
        label("tenant", "acme").close();
        System.out.println("READY");
        while (true) {
            try (LabelScope scope = label("tenant", "acme")) {
                sink = new byte[200_000];
            }
            Thread.sleep(2);
        }
    }

    @Test
    void fixedLabelsAndTheHostsNameSurviveAMerge() throws Exception {
        Path folder = Build.newFolder();
        String host = Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
        List<Path> files = Stream.of("a", "b").map(executor -> {
            Jvm.on(Jdk.newest()).agent("interval=1k,label=host=%h,label=executor:" + executor + ",label=unset=,file=%h-" + executor + ".pb.gz")
                    .scenario(TenantsTest.class, "compress").in(folder).run().succeeded();
            return folder.resolve(host + "-" + executor + ".pb.gz");
        }).collect(Collectors.toList());
        Path sum = folder.resolve("sum.pb.gz");
        Heapmon.text("merge", files, "-o", sum);

        assertThat(rows("host", sum, "--view", "alloc")).containsOnlyKeys(host);
        assertThat(rows("executor", sum, "--view", "alloc").get("b").bytes)
                .isCloseTo(Heapmon.report("top", files.get(1), "--view", "alloc").totalBytes(), within(1L));
        assertThat(new Program(Build.COMMAND, "top", sum, "--by", "tennant").run().exitedWith(1).stderr())
                .contains("no sample has the label 'tennant'", "executor, host, tenant");
        assertThat(new Program(Build.COMMAND, "top", sum, "--label", "executor=a,tenant=one").run().succeeded().stderr())
                .contains("No sample has that value of 'executor'; there is a, b", "repeat --label");
    }

    private static Map<String, Report.Site> rows(String key, Path profile, Object... flags) {
        return Heapmon.report("top", profile, "--by", key, List.of(flags)).sites.stream()
                .collect(Collectors.toMap(site -> site.label(key), site -> site));
    }

    private static void assertEstimates(Report.Site row, long truth) {
        double deviation = (row.json.get("bytes_high").getAsDouble() - row.json.get("bytes_low").getAsDouble()) / 2 / 1.96;
        assertThat((double) row.bytes).as(row.toString()).isCloseTo(truth, within(DEVIATIONS * deviation));
        assertThat(deviation).isLessThan(truth / 10.0);
    }
}
