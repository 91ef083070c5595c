package leaks;

import static leaks.Verdicts.growing;
import static leaks.Verdicts.verdict;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Http;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import harness.Running;
import java.net.URI;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The verdicts on {@link Shapes}, at the default interval. */
@Execution(ExecutionMode.CONCURRENT)
class ShapesTest {
    private static Jvm jvm(String options) {
        return Jvm.on(Jdk.newest()).collector(Collector.G1).flags("-Xmx512m").agent(options);
    }

    /** With the large young generation, the first collection is the one at exit. */
    @ParameterizedTest
    @ValueSource(strings = {"-Xmn32m", "-Xmn700m"})
    void aLeakThatStopsWithTheTrafficIsGrowing(String young) {
        Jvm jvm = jvm("gc,file=p.pb.gz").flags("-Xms1g", "-Xmx1g", young);
        Result run = jvm.scenario(Shapes.class, "quietEnd").run().succeeded();
        Report report = Heapmon.report("leaks", run.file("p.pb.gz"));
        assertThat(growing(report)).as("in " + run.folder()).singleElement().matches(site -> site.isUnder("leakRequest"));
        assertThat(verdict(report.under("fillCache").get(0))).isEqualTo("level");
    }

    @Test
    void arraysThatGrowByCopyingAreGrowing() {
        try (Running running = jvm("").scenario(Shapes.class, "growingArrays").start()) {
            running.awaitLine("READY");
            Heapmon.text("dump", running.pid(), "--gc", "-o", running.folder().resolve("p.pb.gz"));
            assertThat(growing(Heapmon.report("leaks", running.folder().resolve("p.pb.gz"))))
                    .as("in " + running.folder())
                    .hasSize(2)
                    .anyMatch(site -> site.isUnder("addFlags"))
                    .anyMatch(site -> site.isUnder("addToLog"));
        }
    }

    /** At 512k the long form's leak would need 50 minutes, and the short form's 4. */
    @Test
    void aProgramThatAllocatesLittleIsSampledFinelyEnoughToFindASlowLeak() {
        Duration patience = Duration.ofMinutes(Build.LONG ? 8 : 3);
        try (Running given = jvm("interval=512k").scenario(Shapes.class, "slowMap", 1).start();
                Running running = jvm("").scenario(Shapes.class, "slowMap", Build.LONG ? 1 : 12).patience(patience).start()) {
            running.await("the finest interval", () -> Heapmon.command("stats", afterAWhile(running)).run().stdout().contains("every 16.0 KiB"));
            Report[] last = new Report[1];
            running.await("a verdict", () -> !growing(last[0] = Heapmon.report("leaks", afterAWhile(running), "--gc")).isEmpty());
            assertThat(growing(last[0])).singleElement().matches(site -> site.isUnder("remember"));
            assertThat(last[0].bytesUnder("remember")).isLessThan(6 << 20);

            Report coarse = Heapmon.report("leaks", given.pid(), "--gc");
            assertThat(coarse.stats().get("refined_interval_bytes").isJsonNull()).isTrue();
            assertThat(coarse.json.get("missable_bytes").getAsLong()).isEqualTo(15 << 20);
            assertThat(coarse.notes()).anyMatch(note -> note.contains("could have been missed") && note.contains("interval=16k"));
            assertUnbiased(running);

            Heapmon.text("set", running.pid(), "--interval", "256k");
            long setMillis = Heapmon.report("top", running.pid()).json.get("duration_millis").getAsLong();
            running.await("the time of a refinement", () ->
                    Heapmon.report("top", afterAWhile(running)).json.get("duration_millis").getAsLong() > setMillis + 2000);
            assertThat(Heapmon.text("stats", running.pid())).contains("every 256 KiB");
        }
    }

    /** Within 4 standard deviations of the JVM's own count, if the first 20 MiB were sampled at 512k. */
    private static void assertUnbiased(Running running) {
        Report report = Heapmon.report("top", running.pid(), "--view", "alloc");
        JsonObject coverage = report.stats().getAsJsonObject("coverage");
        long bytes = coverage.get("allocated_bytes").getAsLong();
        double deviation = Math.sqrt(20.0 * (1 << 20) * (512 << 10) + bytes * (16.0 * 1024));
        assertThat((double) Math.abs(report.totalBytes() - bytes)).isLessThan(4 * deviation);
    }

    @ParameterizedTest
    @ValueSource(strings = {"weak", "finalize"})
    void whatNeedsTwoCollectionsIsOnlyAnUnconfirmedSuspectAndThenNone(String kind) {
        Jvm jvm = jvm("interval=64k").flags("-Xms512m", "-Xmn16m", "-XX:MaxTenuringThreshold=1");
        try (Running running = jvm.scenario(Shapes.class, "twoStepGarbage", kind).start();
                Running server = Heapmon.command("serve", "--listen", "127.0.0.1:0", afterReady(running)).start()) {
            Report before = Heapmon.report("leaks", running.pid());
            assertThat(growing(before)).isEmpty();
            assertThat(before.under("openSession")).anyMatch(Verdicts::isUnconfirmed);
            assertThat(Http.get(URI.create(server.awaitLine("Serving on")).resolve("metrics")).body())
                    .containsPattern("heapmon_site_unconfirmed_growth_bytes_per_second\\{.*leaks.Shapes")
                    .doesNotContain("heapmon_site_growth");

            Report after = Heapmon.report("leaks", running.pid(), "--gc");
            assertThat(growing(after)).isEmpty();
            assertThat(after.sites).noneMatch(Verdicts::isUnconfirmed);
            assertThat(after.bytesUnder("openSession")).isLessThan(before.bytesUnder("openSession") / 2);
        }
    }

    private static long afterReady(Running running) {
        running.awaitLine("READY");
        return running.pid();
    }

    private static long afterAWhile(Running running) {
        LockSupport.parkNanos(Duration.ofSeconds(Build.LONG ? 10 : 2).toNanos());
        return running.pid();
    }
}
