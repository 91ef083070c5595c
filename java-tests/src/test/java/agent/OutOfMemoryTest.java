package agent;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class OutOfMemoryTest {
    private static final int HEAP = 64 << 20;
    private static final int BALLAST = 12 << 20;

    private static Object[] held;

    /** What the JVM does about the error, and how that shows with no agent. */
    enum Handling {
        THROW("-XX:-ExitOnOutOfMemoryError", 1, "OutOfMemoryError"),
        EXIT("-XX:+ExitOnOutOfMemoryError", 3, "Terminating due to java.lang.OutOfMemoryError"),
        CRASH("-XX:+CrashOnOutOfMemoryError", 1, "Aborting due to java.lang.OutOfMemoryError"),
        COMMAND("-XX:OnOutOfMemoryError=kill -9 %p", 137, "Executing /bin/sh");

        final String flag;
        final int status;
        final String words;

        Handling(String flag, int status, String words) {
            this.flag = flag;
            this.status = status;
            this.words = words;
        }
    }

    /** The short form takes G1 on each JDK, and on the newest also the other collectors with the flag that exits. */
    static Stream<Arguments> cases() {
        return Jdk.all().stream().flatMap(jdk -> Stream.of(Collector.values()).flatMap(collector -> Stream.of(Handling.values())
                .filter(handling -> Build.LONG || collector == Collector.G1 && handling != Handling.COMMAND
                        || jdk == Jdk.newest() && handling == (collector == Collector.G1 ? Handling.COMMAND : Handling.EXIT))
                .filter(handling -> collector != Collector.EPSILON && collector.isIn(jdk))
                // On JDK 11 ZGC cannot even open the class path in so small a heap.
                .filter(handling -> collector != Collector.ZGC || jdk.feature() > 11)
                .map(handling -> Arguments.of(jdk, collector, handling))));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void theProfileIsRightAndTheJvmEndsAsItWould(Jdk jdk, Collector collector, Handling handling) {
        Result run = small(jdk).collector(collector).flags(handling.flag).agent("interval=64k").main(OutOfMemoryTest.class).run();
        run.exitedWith(handling.status);
        assertThat(run.stdout() + run.stderr().replaceAll("heapmon:.*", "")).contains(handling.words);
        assertThat(run.stdout()).doesNotContain("heapmon:");
        assertThat(run.stderr()).containsOnlyOnce("largest holders").containsPattern("(?s)\\.hoard.*\\.ballast");

        Report report = Heapmon.report("top", defaultFile(run));
        assertThat(report.notes()).anyMatch(note -> note.startsWith("Written at OutOfMemoryError"));
        assertEstimates("ballast", report.bytesUnder("ballast"), BALLAST, 64 << 10, 0.05);
        assertThat(report.bytesUnder("hoard")).isBetween(HEAP / 2L, (long) HEAP);
        assertThat(report.bytesUnder("discard")).isLessThan(1 << 20);
    }

    /** ZGC fails all waiting threads at once, and a command is run latest, so that pair races most and is repeated. */
    static Stream<Arguments> crowdedCases() {
        return Stream.concat(cases().filter(arguments -> arguments.get()[2] != Handling.THROW),
                Stream.generate(() -> Arguments.of(Jdk.newest(), Collector.ZGC, Handling.COMMAND)).limit(10));
    }

    /** The JVM acts on one thread's error, and meanwhile tells the agent of the others'. */
    @ParameterizedTest
    @MethodSource("crowdedCases")
    void threadsThatFailTogetherLeaveOneProfile(Jdk jdk, Collector collector, Handling handling) {
        Jvm jvm = small(jdk).collector(collector).flags(handling.flag).agent("interval=64k");
        Result run = jvm.scenario(OutOfMemoryTest.class, "failTogether").run().exitedWith(handling.status);
        assertThat(run.stderr()).containsOnlyOnce("largest holders");
        Report report = Heapmon.report("top", defaultFile(run));
        assertEstimates("ballast", report.bytesUnder("ballast"), BALLAST, 64 << 10, 0.05);
    }

    @Test
    void theStatusesAreThoseOfAJvmWithNoAgent() {
        for (Handling handling : Handling.values()) {
            small(Jdk.newest()).flags(handling.flag).main(OutOfMemoryTest.class).run().exitedWith(handling.status);
        }
    }

    @Test
    void withNoOptionEachErrorIsReportedAndTheProgramRunsOn() {
        Result run = small(Jdk.newest()).agent("").scenario(OutOfMemoryTest.class, "recoverTwice").run().succeeded();
        // The JVM logs each error that it tells the agent of.
        assertThat(run.stdout()).matches("((.*Resource Exhausted.*\n)?recovered\n){2}");
        assertThat(run.stderr().lines()).allMatch(line -> line.startsWith("heapmon:"));
        assertThat(run.stderr().lines()).filteredOn(line -> line.endsWith(defaultFile(run).toString())).hasSize(2);
        assertThat(Heapmon.report("top", defaultFile(run)).sites.get(0).isUnder("hoard")).isTrue();
    }

    @Test
    void theOptionMovesTheProfileOrTurnsItOff() {
        Result moved = small(Jdk.newest()).flags(Handling.EXIT.flag).agent("oom=last.txt").main(OutOfMemoryTest.class).run();
        assertThat(moved.file("last.txt")).content().contains("hoard");
        Result off = small(Jdk.newest()).flags(Handling.EXIT.flag).agent("oom=off").main(OutOfMemoryTest.class).run();
        assertThat(off.exitedWith(3).stderr()).doesNotContain("heapmon");
        assertThat(off.folder()).isEmptyDirectory();
    }

    static void recoverTwice() {
        for (int round = 0; round < 2; round++) {
            try {
                main(null);
            } catch (OutOfMemoryError e) {
                held = null;
                System.out.println("recovered");
            }
        }
    }

    static void failTogether() throws InterruptedException {
        held = Stream.generate(OutOfMemoryTest::ballast).limit(BALLAST / 1024).toArray();
        CountDownLatch start = new CountDownLatch(1);
        for (int index = 0; index < 16; index++) {
            new Thread(() -> {
                while (true) {
                    try {
                        start.await();
                        Sampled.sink = new byte[HEAP - BALLAST];
                    } catch (OutOfMemoryError | InterruptedException e) {
                        // It tries again until the JVM ends.
                    }
                }
            }).start();
        }
        start.countDown();
        Thread.currentThread().join();
    }

    /** Fills the heap to its last bytes, and keeps it full. */
    public static void main(String[] args) {
        held = new Object[BALLAST / 1024 + HEAP / 4096];
        int next = 0;
        while (next < BALLAST / 1024) {
            held[next++] = ballast();
            discard();
        }
        while (true) {
            held[next++] = hoard();
        }
    }

    private static Object ballast() {
        return new byte[1024 - 16];
    }

    private static Object hoard() {
        return new byte[4096 - 16];
    }

    private static void discard() {
        Sampled.sink = new byte[1024 - 16];
    }

    private static Jvm small(Jdk jdk) {
        return Jvm.on(jdk).flags("-Xmx" + HEAP);
    }

    private static Path defaultFile(Result run) {
        return run.file("heapmon-" + run.pid() + "-oom.pb.gz");
    }
}
