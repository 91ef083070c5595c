package offheap;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Running;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import workloads.SlowNativeLeak;

/** {@code leaks} tells a slow native leak from larger sites that free what they take. */
class SlowLeakTest {
    @Test
    void itIsFoundFromTheStart() {
        Jvm jvm = Jvm.on(Jdk.newest()).agent("native=detail,native-interval=32k");
        try (Running running = jvm.main(SlowNativeLeak.class).start()) {
            running.awaitLine("READY");
            awaitVerdict(running);
            Heapmon.text("stop", running.pid());
            assertOnlyTheLeakGrows(leaks(running));
            assertThat(Heapmon.text("leaks", running.pid())).containsPattern("native memory (is|are) growing");
        }
    }

    @Test
    void itIsFoundAfterALateAttachAndStaysFoundOnceTrackingIsOff() {
        try (Running running = Jvm.on(Jdk.all().get(0)).main(SlowNativeLeak.class).start()) {
            running.awaitLine("READY");
            Heapmon.text("attach", running.pid(), "--native", "detail", "--native-interval", "32k");
            awaitVerdict(running);

            Heapmon.text("set", running.pid(), "--native", "off");
            long stoppedMillis = leaks(running).json.get("duration_millis").getAsLong();
            running.await("a quarter as long again", () -> {
                pause();
                return leaks(running).json.get("duration_millis").getAsLong() > stoppedMillis * 5 / 4;
            });
            assertOnlyTheLeakGrows(leaks(running));
        }
    }

    private static Report awaitVerdict(Running running) {
        Report[] last = new Report[1];
        running.await("a verdict on the leak and on the pool", () -> {
            pause();
            last[0] = leaks(running);
            return verdicts(last[0], "leakSlowly").contains("growing") && verdicts(last[0], "renewPooled").contains("turning-over");
        });
        return last[0];
    }

    private static void assertOnlyTheLeakGrows(Report report) {
        // The JVM's own small blocks may be listed under it too.
        assertThat(verdicts(report, "leakSlowly")).startsWith("growing").containsOnlyOnce("growing");
        assertThat(verdicts(report, "renewPooled")).isNotEmpty().doesNotContain("growing");
        assertThat(verdicts(report, "useAndClose")).doesNotContain("growing");
        Report.Site leak = report.under("leakSlowly").get(0);
        assertThat(leak.json.get("bytes_per_second").getAsDouble()).isPositive();
        assertThat(report.bytesUnder("renewPooled")).isGreaterThan(15 << 20);
    }

    private static Report leaks(Running running) {
        return Heapmon.report("leaks", running.pid(), "--view", "native");
    }

    private static List<String> verdicts(Report report, String method) {
        return List.of(report.under(method).stream().map(site -> site.json.get("verdict").getAsString()).toArray(String[]::new));
    }

    private static void pause() {
        LockSupport.parkNanos(Duration.ofMillis(500).toNanos());
    }
}
