package stacks;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Result;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.H2;
import workloads.Javac;
import workloads.stacks.Hazards;

/** Compares every stack that the walker takes with {@code GetStackTrace}'s. The long form prints its counts. */
class VerifyTest {
    private static final int TINY_CODE_CACHE_BYTES = 5 << 20;
    private static final int HAZARD_ROUNDS = Build.LONG ? 20 : 4;
    private static final Duration PATIENCE = Duration.ofMinutes(Build.LONG ? 30 : 3);
    private static final AtomicLong COMPARED = new AtomicLong();

    private String name;

    @BeforeEach
    void noteName(TestInfo test) {
        name = test.getTestMethod().orElseThrow().getName() + " " + test.getDisplayName();
    }

    @AfterAll
    static void printTotal() {
        if (Build.LONG) {
            System.out.println("compared in all: " + COMPARED);
        }
    }

    /** The two encodings of line tables, or all JDKs in the long form. */
    static List<Jdk> oldestAndNewest() {
        return Build.LONG || Jdk.all().size() == 1 ? Jdk.all() : List.of(Jdk.all().get(0), Jdk.newest());
    }

    static List<Jdk> newest() {
        return Build.LONG ? Jdk.all() : List.of(Jdk.newest());
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void tiered(Jdk jdk) {
        Result run = hazards(jdk, Jvm.on(jdk).flags(HazardRuns.EAGER_JIT, "-XX:+PrintCompilation"));
        assertThat(run.stdout().lines())
                .filteredOn(line -> line.matches(".* 4 +workloads.stacks.Deoptimisation::descend .*made not entrant.*"))
                .hasSizeGreaterThan(2);
    }

    @ParameterizedTest
    @MethodSource("oldestAndNewest")
    void interpreterOnly(Jdk jdk) {
        Result run = hazards(jdk, Jvm.on(jdk).flags("-Xint"));
        assertThat(run.figure("UNLOADED")).isGreaterThan(HAZARD_ROUNDS);
    }

    /** With no other thread at work, a new class and its code take the very addresses of those that were unloaded. */
    @ParameterizedTest
    @MethodSource("newest")
    void reusedAddresses(Jdk jdk) {
        for (List<String> flags : List.of(List.of("-Xint"), HazardRuns.EAGER_JIT)) {
            verify(verifying(Jvm.on(jdk).flags(flags), "4k").main(Hazards.class, 16, "Unloading"), 2000);
        }
    }

    /** Without performance counters the walker cannot tell when an interpreted frame's meaning changes. */
    @ParameterizedTest
    @MethodSource("newest")
    void c1OnlyWithoutCounters(Jdk jdk) {
        hazards(jdk, Jvm.on(jdk).flags("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
    }

    /** ZGC and Shenandoah unload classes and code while threads run, and rewrite stacks lazily. */
    @ParameterizedTest
    @MethodSource("newest")
    void concurrentCollectors(Jdk jdk) {
        for (Collector collector : Build.LONG ? List.of(Collector.ZGC, Collector.SHENANDOAH) : List.of(Collector.ZGC)) {
            if (collector.isIn(jdk)) {
                hazards(jdk, Jvm.on(jdk).collector(collector).flags("-Xmx512m"));
            }
        }
    }

    @ParameterizedTest
    @MethodSource("newest")
    void javacInATinyCodeCacheAndInTheUsualOne(Jdk jdk) {
        Jvm tiny = Jvm.on(jdk).flags("-XX:ReservedCodeCacheSize=" + TINY_CODE_CACHE_BYTES, "-XX:+CITime");
        Result run = verify(verifying(tiny, Build.LONG ? "4k" : "256k").main(Javac.class, 1), 500);
        Matcher compiled = Pattern.compile("nmethod code size +: +(\\d+)").matcher(run.stdout());
        assertThat(compiled.find()).isTrue();
        assertThat(Long.parseLong(compiled.group(1))).as("code that has been in the cache").isGreaterThan(TINY_CODE_CACHE_BYTES);
        if (Build.LONG) {
            verify(verifying(Jvm.on(jdk), "4k").main(Javac.class, 2), 100_000);
        }
    }

    @ParameterizedTest
    @MethodSource("newest")
    void h2(Jdk jdk) {
        verify(verifying(Jvm.on(jdk), Build.LONG ? "4k" : "64k").main(H2.class, Build.LONG ? 20_000 : 2000), 1000);
    }

    /** The hooks walk a thread that is inside the JVM, where there is nothing to compare with: it must come to no harm. */
    @ParameterizedTest
    @MethodSource("oldestAndNewest")
    void walksInEveryMallocDoNoHarm(Jdk jdk) {
        // The small cap keeps the report short. It does not spare any walk.
        Jvm jvm = Jvm.on(jdk).flags(HazardRuns.EAGER_JIT)
                .agent("native=detail,native-interval=0,memory=8m,view=native-alloc,file=native.json");
        Result run = HazardRuns.all(jdk, jvm, Build.LONG ? 20 : 2).patience(PATIENCE).run().succeeded();
        assertThat(Report.read(run.file("native.json")).sites).anyMatch(site -> site.frames.toString().contains(".java:"));
    }

    private Result hazards(Jdk jdk, Jvm jvm) {
        return verify(HazardRuns.all(jdk, verifying(jvm, Build.LONG ? "512" : "4k"), HAZARD_ROUNDS), HAZARD_ROUNDS * 1000L, HazardRuns.causes(jdk));
    }

    private static Jvm verifying(Jvm jvm, String interval) {
        return jvm.agent("stacks=verify,depth=200,interval=" + interval + "," + StackStats.FILE);
    }

    private Result verify(Program program, long leastStacks, String... causes) {
        Result run = program.patience(PATIENCE).run();
        StackStats stats = StackStats.assertAllAgree(run, leastStacks, causes);
        COMPARED.addAndGet(stats.verified);
        if (Build.LONG) {
            System.out.println(name + ": " + stats.verified + " compared, fallbacks " + stats.fallbacks);
        }
        return run;
    }
}
