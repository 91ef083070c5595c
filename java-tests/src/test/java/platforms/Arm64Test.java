package platforms;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Program;
import harness.Report;
import harness.Result;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import stacks.HazardRuns;
import stacks.StackStats;
import workloads.Javac;
import workloads.KnownSites;
import workloads.NativeLeak;

/** The released arm64 library under qemu, which shows everything but speed and weak memory ordering. */
class Arm64Test {
    private static final int INTERVAL_BYTES = 64 << 10;
    private static final String VERIFY = "stacks=verify,depth=200," + StackStats.FILE;
    private static final List<Object> HELD = new ArrayList<>();

    /** The short form takes only the newest. */
    static Stream<Jdk> newest() {
        List<Jdk> all = Jdk.arm64();
        return all.stream().skip(Build.LONG ? 0 : all.size() - 1);
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#arm64")
    void objectsOfEverySizeAreCountedAlike(Jdk jdk) {
        Result run = run(jdk, Jvm.on(jdk).collector(Collector.G1).flags("-Xmx256m")
                .agent(VERIFY + ",view=alloc,interval=" + INTERVAL_BYTES).main(KnownSites.class, Build.LONG ? 1024 : 128)).succeeded();
        Report report = Report.read(run.file("stats.json"));
        run.truths().forEach((site, truth) -> assertEstimates(site, report.bytesUnder(site), truth.bytes, INTERVAL_BYTES, 0));
        assertThat(report.stats().has("plain_jvmti")).as("%s", report.stats()).isFalse();
        assertThat(report.notes()).isEmpty();
        StackStats.assertAllAgree(run, 1000);
    }

    @ParameterizedTest
    @MethodSource("newest")
    void nativeLeaksAreAtTheirLines(Jdk jdk) {
        Result run = run(jdk, Jvm.on(jdk).flags("-Xmx512m", "-XX:TieredStopAtLevel=1")
                .agent("native=detail,view=native,file=p.json,native-interval=" + INTERVAL_BYTES).main(NativeLeak.class)).succeeded();
        Report report = Report.read(run.file("p.json"));
        for (String site : List.of("leakBuffer", "leakDeflater")) {
            assertEstimates(site, report.bytesUnder(site), run.truths().get(site).bytes, INTERVAL_BYTES, 0);
        }
        assertThat(report.under("leakDeflater").get(0).frames).anyMatch(frame -> frame.startsWith("deflateInit2_"));
        assertThat(report.under("closeDeflater")).noneMatch(site -> site.frames.toString().contains("deflateInit2_"));
    }

    @ParameterizedTest
    @MethodSource("newest")
    void hardStacksAgreeWithTheJvms(Jdk jdk) {
        hazards(jdk, Jvm.on(jdk).flags(HazardRuns.EAGER_JIT), Build.LONG ? "0" : "4k", Build.LONG ? 8 : 2, Build.LONG ? 250_000 : 2000);
    }

    @Tag("long")
    @ParameterizedTest
    @MethodSource("harness.Jdk#arm64")
    void soDoThoseOfJavacAndThoseUnderZgc(Jdk jdk) {
        Result run = run(jdk, Jvm.on(jdk).agent(VERIFY + ",interval=16k").main(Javac.class, 1));
        System.out.println(jdk + ": " + StackStats.assertAllAgree(run, 10_000).verified + " of javac compared");
        if (Collector.ZGC.isIn(jdk)) {
            hazards(jdk, Jvm.on(jdk).collector(Collector.ZGC).flags("-Xmx256m"), "4k", 2, 2000);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {16 << 10, 64 << 10})
    void lazyEntriesAreHookedWhateverThePageSize(int pageBytes) {
        Jdk jdk = last();
        Result run = run(jdk, Jvm.on(jdk).flags("-Xmx64m", "-Xint").agent("paused")
                .main(Arm64Test.class, NativeLibrary.of("lazy_calls", jdk)).env("QEMU_PAGESIZE", pageBytes)).succeeded();
        assertThat(run.stdout()).isEqualTo("42 true\n");
        Report report = Heapmon.report("top", run.file("p.pb.gz"), "--view", "native", "-n", 0);
        report.sites.removeIf(site -> !site.frames.get(0).contains("liblazy_calls.so"));
        assertThat(report.under("leak")).extracting(site -> site.bytes).containsExactly(10L << 20, 6L << 20);
        assertThat(report.under("leak").get(1).frames.toString()).containsSubsequence("inner", "outer", "Arm64Test_leak", "Arm64Test.main");
        // What is resident goes by the pages of the machine under qemu.
        Report mapped = Heapmon.report("top", run.file("p.pb.gz"), "--view", "native-alloc");
        mapped.sites.removeIf(site -> !site.frames.get(0).contains("liblazy_calls.so"));
        assertThat(mapped.bytesUnder("mapOneByte")).isEqualTo(pageBytes);
    }

    /** The first session gives the entries back while they are still lazy. */
    public static void main(String[] args) {
        System.load(args[0]);
        HeapMonitor.start("native=detail");
        HeapMonitor.stop();
        HeapMonitor.start("native=detail,native-interval=0,file=p.pb.gz");
        for (int call = 0; call < 2; call++) {
            leak();
        }
        System.out.println(new StringBuilder().append(mapOneByte()).append(' ').append(findsItself()));
    }

    private static native void leak();

    private static native int mapOneByte();

    private static native boolean findsItself();

    /** The JVM's last words are caught through its GOT, whose page is sealed. */
    @Test
    void anOutOfMemoryErrorThatEndsTheJvmIsReported() {
        Jdk jdk = last();
        Result run = run(jdk, Jvm.on(jdk).flags("-Xmx32m", "-XX:+ExitOnOutOfMemoryError").agent("oom=last.json")
                .scenario(Arm64Test.class, "hoard").env("QEMU_PAGESIZE", 64 << 10)).exitedWith(3);
        assertThat(run.stderr()).containsOnlyOnce("largest holders").contains("hoard");
        assertThat(Report.read(run.file("last.json")).bytesUnder("hoard")).isBetween(10L << 20, 64L << 20);
    }

    static void hoard() {
        while (true) {
            HELD.add(new byte[16 << 10]);
        }
    }

    private static void hazards(Jdk jdk, Jvm jvm, String interval, int rounds, long leastStacks) {
        if (jdk.feature() >= 21) {
            jvm.flags("-XX:UseBranchProtection=pac-ret");
        }
        Result run = run(jdk, HazardRuns.all(jdk, jvm.agent(VERIFY + ",interval=" + interval), rounds));
        assertThat(run.stderr()).doesNotContain("ROP-protection");
        System.out.println(jdk + ": " + StackStats.assertAllAgree(run, leastStacks, HazardRuns.causes(jdk)).verified + " compared");
    }

    /** From JDK 21 the CPU can sign, with the algorithm that qemu is quickest at. */
    private static Result run(Jdk jdk, Program program) {
        String cpu = jdk.feature() >= 21 ? "max,sve=off,pauth-impdef=on" : "neoverse-n1";
        return program.env("QEMU_CPU", cpu).patience(Duration.ofMinutes(Build.LONG ? 30 : 10)).run();
    }

    private static Jdk last() {
        return newest().reduce((older, newer) -> newer).orElseThrow();
    }
}
