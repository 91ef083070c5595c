package command;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Running;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;
import org.junit.jupiter.api.Test;

/** Sessions that die in the old generation, beside a leak on the heap and one off it. */
class GarbageTest {
    private static final int MIB = 1 << 20;
    private static final List<Object> LEAKED = new ArrayList<>();
    static Object sink;

    @Test
    void deadSessionsAreNeitherProvedAliveNorGrowth() {
        Jvm serial = Jvm.on(Jdk.newest()).flags("-XX:+UseSerialGC", "-Xms512m", "-Xmx512m", "-Xmn8m");
        try (Running jvm = serial.agent("interval=64k,native=detail").scenario(GarbageTest.class, "serve").start()) {
            jvm.awaitLine("READY");
            Path before = Heapmon.command("dump", jvm.pid(), "-o", "p.pb.gz").run().succeeded().file("p.pb.gz");
            jvm.send("");
            jvm.awaitLine("SERVED");

            Report top = Heapmon.report("top", jvm.pid(), "--by", "method");
            assertThat(unproved(top, "openSessions")).isEqualTo(top.bytesUnder("openSessions")).isGreaterThan(80L * MIB);
            assertThat(unproved(top, "leak")).isZero();

            Report change = Heapmon.report("diff", before, jvm.pid(), "--by", "method");
            assertThat(change.sites.get(0).isUnder("leak")).isTrue();
            // About 320 samples, so this is over four standard deviations.
            assertThat(change.bytesUnder("leak")).isBetween(15L * MIB, 25L * MIB);
            assertThat(change.bytesUnder("openSessions")).isZero();
            assertThat(unproved(change, "openSessions")).isGreaterThan(80L * MIB);
            JsonObject offHeap = change.json.getAsJsonObject("native").getAsJsonArray("sites").get(0).getAsJsonObject();
            assertThat(offHeap.get("frames").toString()).contains("leakDeflaters");
        }
    }

    private static long unproved(Report report, String method) {
        return report.under(method).get(0).json.get("unproved_bytes").getAsLong();
    }

    static void serve() throws IOException, InterruptedException {
        collectYoung();
        System.out.println("READY");
        System.in.read();
        leak();
        leakDeflaters();
        // The agent's clock counts milliseconds, and the leak must be older than the collection by it.
        Thread.sleep(2);
        System.gc();
        Thread.sleep(2);
        openSessions();
        collectYoung();
        System.out.println("SERVED");
        System.in.read();
    }

    private static void leak() {
        for (int kib = 0; kib < 20 << 10; kib++) {
            LEAKED.add(new byte[1024]);
        }
    }

    private static void leakDeflaters() {
        for (int count = 0; count < 200; count++) {
            LEAKED.add(new Deflater());
        }
    }

    /** They are too many for the young generation. */
    private static void openSessions() {
        List<byte[]> sessions = new ArrayList<>();
        for (int kib = 0; kib < 100 << 10; kib++) {
            sessions.add(new byte[1024]);
        }
    }

    private static void collectYoung() {
        GarbageCollectorMXBean young = ManagementFactory.getGarbageCollectorMXBeans().get(0);
        for (long count = young.getCollectionCount(); young.getCollectionCount() == count; ) {
            sink = new byte[1024];
        }
    }
}
