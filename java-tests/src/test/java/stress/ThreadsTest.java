package stress;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.stress.StartingThreads;
import workloads.stress.Threads;

/** The agent keeps nothing for each thread, so their number does not matter. */
class ThreadsTest {
    @RegisterExtension
    static final Counts COUNTS = new Counts();

    static List<Setup> withVirtualThreads() {
        Jdk.atLeast(21);
        return Setup.matrix(10, 1, setup -> setup.jdk.feature() >= 21);
    }

    static List<Setup> setups() {
        return Setup.matrix(11, 1);
    }

    @ParameterizedTest
    @MethodSource("withVirtualThreads")
    void virtualThreads(Setup setup) {
        run(setup, "virtual", Build.LONG ? 1_000_000 : 30_000);
    }

    @ParameterizedTest
    @MethodSource("setups")
    void shortPlatformThreads(Setup setup) {
        run(setup, "platform", Build.LONG ? 10_000 : 1_000);
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void threadsThatStartWithTheSamplerAreReported(Jdk jdk) {
        // Left to itself, JDK 17 misses about one in 500 of them.
        Map.of("session", Build.LONG ? 300 : jdk.feature() == 17 ? 150 : 10, "measurement", Build.LONG ? 30 : 4).forEach((user, rounds) -> {
            Result run = Host.unharmed(Jvm.on(jdk).agent("paused").flags("-Xmx512m")
                    .main(StartingThreads.class, user, rounds).run(), 0);
            assertThat(run.figure("REPORTED")).as("%s", run).isEqualTo(run.figure("THREADS"));
        });
    }

    private static void run(Setup setup, String kind, int count) {
        Result run = Host.unharmed(setup.jvm("interval=128k,memory=8m,file=exit.pb.gz")
                .main(Threads.class, kind, count).patience(Duration.ofMinutes(10)).run(), 0);
        Report report = Host.allocations(run.file("exit.pb.gz"));

        assertThat(run.figure("THREADS")).isEqualTo(count);
        assertThat(report.bytesUnder("live")).isPositive();
        assertThat(report.stats().get("memory_bytes").getAsLong()).isLessThan(8 << 20);
        COUNTS.add("JVMs with " + kind + " threads", 1);
        COUNTS.add(kind + " threads", count);
    }
}
