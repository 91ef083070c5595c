package agent;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** A row or a filter by thread is right, or the report says how much it could not attribute. */
class ThreadRowsTest {
    private static final long MIB = 1 << 20;
    private static final int DEFAULT_INTERVAL = 512 << 10;
    private static final double BIAS = 0.03;

    @Test
    void theLastOfManyThreadsAtASiteHasItsOwnBytes() {
        Report report = top(profile("", "manyThreads"), "--filter", "exec-200");
        assertEstimates("exec-200", report.bytesUnder("allocate"), 3000 * MIB, DEFAULT_INTERVAL, BIAS);
        assertThat(report.stats().get("unattributed_samples").getAsLong()).isZero();
    }

    @Test
    void aFilterFindsItsPartOfThousandsOfRequestIds() {
        Report report = top(profile("", "requests"), "--filter", "/checkout");
        assertEstimates("checkout", report.bytesUnder("allocate"), 8000 * MIB / 16, DEFAULT_INTERVAL, BIAS);
        assertThat(report.json.get("unattributed_bytes").getAsLong()).isZero();
    }

    @Test
    void atTheCapTheHeavyThreadIsRightAndTheRestIsOwnedUpTo() {
        Path profile = profile("memory=2m,interval=64k,", "requests");
        assertEstimates("batch", top(profile, "--filter", "batch").bytesUnder("allocate"), 500 * MIB, 64 << 10, BIAS);

        Report checkout = top(profile, "--filter", "/checkout");
        long missing = checkout.json.get("unattributed_bytes").getAsLong();
        Report byThread = top(profile, "--by", "thread");
        assertThat(byThread.sites.get(0).json.get("thread").getAsString()).isEqualTo("[other threads]");
        assertThat(missing).isEqualTo(byThread.sites.get(0).bytes);
        assertThat(checkout.stats().get("unattributed_samples")).isEqualTo(byThread.sites.get(0).json.get("samples"));
        assertThat(Heapmon.text("top", profile, "--view", "alloc", "--filter", "/checkout")).contains("could not be attributed");
    }

    @Test
    void longNamesStayApartOrAreMarked() {
        Path profile = profile("", "longNames");
        assertEstimates("second", top(profile, "--filter", "x-second").bytesUnder("allocate"), 200 * MIB, DEFAULT_INTERVAL, BIAS);
        long missing = top(profile, "--filter", "x-third").json.get("unattributed_bytes").getAsLong();
        assertEstimates("third", missing, 100 * MIB, DEFAULT_INTERVAL, BIAS);
    }

    static void manyThreads() throws InterruptedException {
        for (int number = 1; number <= 200; number++) {
            long bytes = (number < 200 ? 4 : 3000) * MIB;
            Thread thread = new Thread(() -> allocate(bytes), "exec-" + number);
            thread.start();
            thread.join();
        }
    }

    static void requests() {
        for (int id = 0; id < 8000; id++) {
            allocateAs("http-1 " + (id % 4 == 0 ? "/checkout" : "/search") + " id=" + id, MIB / 4);
            if (id % 80 == 0) {
                allocateAs("batch", 5 * MIB);
            }
        }
    }

    static void longNames() {
        allocateAs("x".repeat(500) + "-first", 50 * MIB);
        allocateAs("x".repeat(500) + "-second", 200 * MIB);
        allocateAs("x".repeat(5000) + "-third", 100 * MIB);
    }

    private static void allocateAs(String name, long bytes) {
        Thread.currentThread().setName(name);
        allocate(bytes);
    }

    private static void allocate(long bytes) {
        for (long done = 0; done < bytes; done += 1024) {
            Sampled.sink = new byte[1008];
        }
    }

    private static Path profile(String options, String scenario) {
        return Jvm.on(Jdk.newest()).agent(options + "file=p.pb.gz").scenario(ThreadRowsTest.class, scenario).run().succeeded().file("p.pb.gz");
    }

    private static Report top(Path profile, String option, String value) {
        return Heapmon.report("top", profile, "--view", "alloc", option, value);
    }
}
