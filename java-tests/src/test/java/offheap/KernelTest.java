package offheap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Needs;
import harness.Program;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import workloads.Outgrow;

/** A real kernel's cgroups, in a guest. The cases are in {@code resources/guest/init}. */
@Tag("long")
class KernelTest {
    private static final long MIB = 1 << 20;

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void theReportIsOnDiskAtTheKillAndTheLedgerAddsUpToTheCharge(int version) throws IOException, URISyntaxException {
        Path out = boot(version);
        assertReported(out.resolve("fast"), "direct", "leakBuffer", 190);
        assertExplained(out.resolve("g1"));
        if (version == 2) {
            assertReported(out.resolve("slow"), "live", "leakArray", 1);
            assertReported(out.resolve("malloc"), "native", "leakDeflater", 190);
            assertThat(assertExplained(out.resolve("zgc")).resident("java-heap", "")).isGreaterThanOrEqualTo(200 * MIB);
        }
    }

    private static void assertReported(Path folder, String view, String method, int leastRate) throws IOException {
        String stderr = Files.readString(folder.resolve("stderr"));
        assertThat(folder.resolve("status")).as(stderr).hasContent("137");
        assertThat(folder.resolve("events")).content().contains("oom_kill 1");
        List<String> rates = Files.readAllLines(folder.resolve("stdout"));
        rates.removeIf(line -> !line.matches("RATE \\d+"));
        assertThat(Integer.parseInt(rates.get(rates.size() / 2).substring("RATE ".length()))).isGreaterThanOrEqualTo(leastRate);
        assertThat(stderr).contains("near the container's memory limit");
        assertThat(LimitTest.firstMethod(stderr)).as(stderr).isEqualTo(method);
        try (Stream<Path> files = Files.list(folder)) {
            List<Path> profiles = files.filter(file -> file.toString().endsWith(".pb.gz")).collect(Collectors.toList());
            assertThat(profiles).hasSize(1);
            assertThat(Heapmon.report("top", profiles.get(0), "--view", view).bytesUnder(method)).isGreaterThan(40 * MIB);
        }
    }

    private static NativeReport assertExplained(Path folder) throws IOException {
        NativeReport report = new NativeReport(JsonParser.parseString(Files.readString(folder.resolve("native.json"))).getAsJsonObject());
        JsonObject container = report.ledger().getAsJsonObject("container");
        long charge = Long.parseLong(Files.readString(folder.resolve("charge")).trim());
        assertThat(container.get("limit_bytes").getAsLong()).isEqualTo(600 * MIB);
        assertThat(container.get("charged_bytes").getAsLong()).isCloseTo(charge, withinPercentage(1));
        assertThat(container.get("unexplained_bytes").getAsLong()).isLessThan(charge * 3 / 100);
        assertThat(report.charged("shared-memory")).isCloseTo(48 * MIB, within(MIB));
        assertThat(report.charged("other-processes")).isCloseTo(32 * MIB, within(2 * MIB));
        assertThat(report.charged("page-cache")).isBetween(99 * MIB, 160 * MIB);
        report.assertLedgerExplains();
        assertThat(report.findings()).startsWith("limits");
        return report;
    }

    private static Path boot(int version) throws URISyntaxException {
        List.of("qemu-system-x86_64", "busybox", "mke2fs", "debugfs").forEach(Needs::program);
        String kernel = System.getenv("HEAPMON_TEST_KERNEL");
        Needs.that(kernel != null, "a Linux kernel with NVMe and ext4 built in, in HEAPMON_TEST_KERNEL");
        Path script = Path.of(KernelTest.class.getResource("/guest/boot").toURI());
        Path classes = Path.of(Outgrow.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        Program guest = new Program("sh", script, kernel, Jdk.newest().home(), Build.AGENT.getParent(), classes, version);
        return guest.patience(Duration.ofMinutes(30)).run().succeeded().file("out");
    }
}
