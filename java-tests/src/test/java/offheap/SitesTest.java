package offheap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import workloads.NativeLeak;

/** Native memory is found at its Java lines, in the right amounts. */
class SitesTest {
    private static final String OPTIONS = "native=detail,native-interval=64k,file=p.pb.gz";
    private static final Map<String, String> LINES = Map.of(
            "leakBuffer", "workloads.NativeLeak.leakBuffer(NativeLeak.java:34)",
            "leakDeflater", "workloads.NativeLeak.leakDeflater(NativeLeak.java:35)");

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void leaksAreAtTheirLinesAndInTheLedger(Jdk jdk) {
        assertFound(leak(jdk, OPTIONS).run().succeeded());
    }

    @ParameterizedTest
    @ValueSource(strings = {"libjemalloc.so.2", "libtcmalloc_minimal.so.4"})
    void aPreloadedAllocatorIsTracked(String library) {
        Path allocator = Path.of("/usr/lib/x86_64-linux-gnu", library);
        Needs.that(Files.exists(allocator), library);
        Result run = leak(Jdk.newest(), OPTIONS).env("LD_PRELOAD", allocator).run().succeeded();
        assertThat(run.stderr()).isEmpty();
        assertFound(run);
    }

    @Test
    void anIntervalOfZeroIsExactInEveryFormat() throws IOException {
        String files = "file=p.pb.gz,file=p.json,file=p.collapsed,file=p.txt,file=p.html,view=native";
        Result run = leak(Jdk.newest(), "native=detail,native-interval=0,memory=512m," + files).run().succeeded();

        for (Report report : new Report[] {Report.read(run.file("p.json")), Heapmon.report("native", run.file("p.pb.gz"))}) {
            Report.Site buffers = report.under("leakBuffer").get(0);
            assertThat(buffers.className).isEqualTo("malloc");
            assertThat(report.under("closeDeflater")).isEmpty();
            assertThat(buffers.objects).isEqualTo(4096);
            assertThat(buffers.bytes).isEqualTo(256 << 20).isEqualTo(buffers.json.get("bytes_low").getAsLong());
        }
        assertThat(new NativeReport(run.file("p.pb.gz")).figure("libzip.so", "malloc_blocks")).isGreaterThanOrEqualTo(1000);
        assertThat(run.file("p.collapsed")).content().containsPattern("leakBuffer;.*;malloc 268435456\n");
        assertThat(run.file("p.txt")).content().containsPattern("256 MiB .*leakBuffer");
        assertThat(run.file("p.html")).content().contains("leakDeflater", "Where the resident");
        Path page = Heapmon.command("convert", run.file("p.pb.gz"), "-o", "plain.html").run().succeeded().file("plain.html");
        assertThat(page).content().as("with no view asked for").contains("\"firstView\":\"native\"");
        try (InputStream pprof = new GZIPInputStream(Files.newInputStream(run.file("p.pb.gz")))) {
            assertThat(new String(pprof.readAllBytes(), StandardCharsets.ISO_8859_1))
                    .contains("native_alloc_space", "native_inuse_space");
        }
    }

    @Test
    void atTheCapTrackingCoarsensAndGoesOn() {
        Result run = leak(Jdk.newest(), "native=detail,native-interval=0,memory=4m,file=p.pb.gz").run().succeeded();
        Report report = Heapmon.report("top", run.file("p.pb.gz"), "--view", "native");

        assertThat(report.notes()).anyMatch(note -> note.contains("thinned out") && note.contains("Raise 'memory'"));
        assertThat(report.stats().get("memory_bytes").getAsLong()).isLessThanOrEqualTo(4 << 20);
        NativeReport totals = new NativeReport(run.file("p.pb.gz"));
        assertThat(totals.stopReason()).isEqualTo("the JVM exited");
        long truth = run.truths().values().stream().mapToLong(site -> site.bytes).sum();
        double deviation = (report.json.getAsJsonObject("total").get("bytes_high").getAsLong() - report.totalBytes()) / 1.96;
        assertThat(deviation).isBetween(1.0, truth * 0.1);
        assertThat((double) report.totalBytes()).isBetween(truth - 5 * deviation, truth * 1.05 + 5 * deviation);
    }

    @Test
    void withoutTheWalkerTheReportSaysWhySitesHaveNoJavaFrames() {
        Result run = leak(Jdk.newest(), OPTIONS + ",stacks=jvmti").run().succeeded();
        assertThat(Heapmon.text("top", run.file("p.pb.gz"), "--view", "native"))
                .contains("Native sites have no Java frames: stacks=jvmti was given.", "deflateInit2_");
    }

    private static Program leak(Jdk jdk, String options) {
        return Jvm.on(jdk).agent(options)
                .flags("-Xmx512m", "-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet")
                .flags("-XX:CompileCommand=exclude,workloads.NativeLeak::closeDeflater")
                .main(SitesTest.class);
    }

    /** The JVM keeps blocks of its own where it links and compiles, so it is made to do that before the workload. */
    public static void main(String[] args) {
        for (int round = 0; round < 3000; round++) {
            new Deflater().end();
        }
        NativeLeak.main(args);
    }

    /** At an interval of 64k, 8% is over six standard deviations. */
    private static void assertFound(Result run) {
        Path profile = run.file("p.pb.gz");
        Report live = Heapmon.report("top", profile, "--view", "native");
        LINES.forEach((method, line) -> {
            long bytes = live.sites.stream().filter(site -> site.frames.contains(line)).mapToLong(site -> site.bytes).sum();
            assertThat(bytes).as(line).isCloseTo(run.truths().get(method).bytes, withinPercentage(8));
        });
        assertThat(live.under("leakDeflater").get(0).frames).anyMatch(frame -> frame.startsWith("deflateInit2_"));
        assertThat(live.under("closeDeflater")).isEmpty();
        assertThat(live.notes()).isEmpty();
        assertThat(Heapmon.report("top", profile, "--view", "native-alloc").bytesUnder("closeDeflater"))
                .isCloseTo(run.truths().get("leakDeflater").bytes, withinPercentage(8));

        NativeReport report = new NativeReport(profile);
        report.assertLedgerExplains();
        // Direct buffers are zeroed, so all their pages are resident.
        assertThat(report.resident("malloc", "libjvm.so")).isCloseTo(run.truths().get("leakBuffer").bytes, withinPercentage(12));
    }
}
