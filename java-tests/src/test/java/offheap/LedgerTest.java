package offheap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Running;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code heapmon native} makes of a heap of garbage, of shared memory, of mapped files and of the JVM's own parts. */
class LedgerTest {
    private static final long MIB = 1 << 20;
    private static final List<Object> HELD = new ArrayList<>();
    private static volatile Object sink;

    static Stream<Jdk> jdks() {
        return Build.LONG ? Jdk.all().stream() : Stream.of(Jdk.all().get(0), Jdk.newest()).distinct();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aHeapOfGarbageIsSaidToBe(boolean tracked) {
        Jvm jvm = newest(tracked).collector(Collector.G1).flags("-Xms320m", "-Xmx320m", "-Xmn200m");
        try (Running running = ready(jvm, "makeGarbage")) {
            NativeReport report = new NativeReport(running.pid());
            assertThat(report.resident("java-heap", "")).isGreaterThan(170 * MIB);
            assertThat(report.ledger().getAsJsonObject("jvm").get("alive_heap_bytes").getAsLong()).isBetween(16 * MIB, 21 * MIB);
            assertThat(report.findings()).contains("garbage");
            report.assertLedgerExplains();
            assertThat(Heapmon.text("native", running.pid()))
                    .containsPattern("at most (1[6-9]|20)\\.\\d MiB was alive")
                    .containsPattern("The heap is (8[5-9]|9\\d)% garbage.*\n.*-Xmx64m");
        }
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void zgcsHeapCountsOnceAndWholeThoughItIsUntouched(Jdk jdk) {
        Jvm jvm = Jvm.on(jdk).collector(Collector.ZGC).flags("-Xms768m", "-Xmx1g").agent("native=summary");
        try (Running running = ready(jvm, "idle")) {
            NativeReport report = new NativeReport(running.pid());
            assertThat(report.figure("Java heap", "committed_bytes")).isEqualTo(768 * MIB);
            // JDK 11 fills its file with a reserve too, which it does not map.
            assertThat(report.resident("java-heap", "")).isBetween(768 * MIB, (jdk.feature() == 11 ? 832 : 768) * MIB);
            assertThat(report.resident()).isBetween(768 * MIB, 900 * MIB);
            report.assertLedgerExplains();
            assertThat(Heapmon.text("native", running.pid())).contains("The RSS that ps shows is");
        }
    }

    @Test
    void mappedFilesAreRankedByWhatIsResident() {
        try (Running running = ready(Jvm.on(Jdk.newest()).agent("native=detail"), "mapFiles")) {
            String inOrder = "(?s)96.0 MiB +96.0 MiB +\\S*/read.dat\n.* 0 B +191 MiB +\\S*/unread.dat\n";
            assertThat(Heapmon.text("native", running.pid())).containsPattern(inOrder);
            assertThat(Heapmon.text("top", running.pid(), "--view", "native")).containsPattern(inOrder);
            Report top = Heapmon.report("top", running.pid(), "--view", "native");
            assertThat(top.sites.get(0).isUnder("mapAndRead")).isTrue();
            assertThat(top.sites.get(0).bytes).isEqualTo(96 * MIB);
            // The JVM's own small blocks may be sampled there too.
            assertThat(top.under("mapOnly")).noneMatch(site -> site.className.equals("mmap file") && site.bytes > 0);
            assertThat(top.json.get("mapped_files").toString()).containsSubsequence("/read.dat", "/unread.dat");
            assertThat(Heapmon.text("native", running.pid(), "--detail")).containsPattern("96.0 MiB resident: \\S*/read.dat");
        }
    }

    @Test
    void withNoAgentWhatMallocKeepsIsToldFromWhatIsInUse() {
        try (Running running = ready(newest(false).flags("-Xmx32m", "-Xint"), "fragment")) {
            NativeReport report = new NativeReport(running.pid());
            // zlib touches about 86 KiB for each.
            assertThat(report.resident("allocator-free", "")).isCloseTo(1500 * 86L << 10, withinPercentage(20));
            assertThat(report.resident("malloc", "")).isCloseTo(500 * 86L << 10, withinPercentage(30));
            assertThat(report.findings()).startsWith("allocator");
            report.assertLedgerExplains();
        }
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void theJvmsPartsAgreeWithItsOwnTracker(Jdk jdk) {
        Jvm jvm = Jvm.on(jdk).collector(Collector.G1).agent("native=summary,native-interval=16k");
        try (Running running = ready(jvm.flags("-XX:NativeMemoryTracking=summary", "-Xms256m", "-Xmx256m", "-Xshare:off"), "intern")) {
            String jcmd = new Program(jdk.tool("jcmd"), running.pid(), "VM.native_memory", "scale=1").run().succeeded().stdout();
            NativeReport report = new NativeReport(running.pid());
            assertThat(report.jvmPart("collector")).isCloseTo(committed(jcmd, "GC|GCCardSet"), withinPercentage(10));
            assertThat(report.jvmPart("symbols")).isCloseTo(committed(jcmd, "Symbol"), withinPercentage(30));
            assertThat(report.jvmPart("code cache")).isCloseTo(committed(jcmd, "Code"), within(MIB));
            assertThat(report.jvmPart("metaspace")).isCloseTo(committed(jcmd, "Class|Metaspace|Module"), within(2 * MIB));
            for (String part : List.of("collector", "symbols", "code cache", "metaspace")) {
                assertThat(report.resident("jvm", part)).as(part).isPositive();
            }
            assertThat(Heapmon.report("top", running.pid(), "--view", "native", "--by", "stack").sites)
                    .as("a summary shows no stacks").allMatch(site -> site.frames.size() == 1);
        }
    }

    static void makeGarbage() throws IOException {
        while (HELD.size() < 16_384) {
            HELD.add(new byte[1008]);
        }
        for (int i = 0; i < 1_000_000; i++) {
            sink = new byte[1008];
        }
        idle();
    }

    static void mapFiles() throws IOException {
        mapOnly();
        mapAndRead();
        idle();
    }

    /** Every fourth stays, so that glibc can give nothing back. */
    static void fragment() throws IOException {
        List<Deflater> all = new ArrayList<>();
        while (all.size() < 2000) {
            all.add(new Deflater());
        }
        for (int i = 0; i < all.size(); i++) {
            if (i % 4 != 3) {
                all.get(i).end();
            }
        }
        HELD.add(all);
        idle();
    }

    /** Looking for a class keeps its name as a symbol until the next clean-up. */
    static void intern() throws IOException {
        for (int i = 0; i < 2000; i++) {
            try {
                Class.forName("java.lang." + "x".repeat(2000) + i, false, null);
            } catch (ClassNotFoundException expected) {
                sink = expected;
            }
        }
        idle();
    }

    static void idle() throws IOException {
        System.out.println("READY");
        System.in.read();
    }

    private static void mapOnly() throws IOException {
        HELD.add(fileOf("unread.dat", 191 * MIB).map(FileChannel.MapMode.READ_ONLY, 0, 191 * MIB));
    }

    private static void mapAndRead() throws IOException {
        HELD.add(fileOf("read.dat", 96 * MIB).map(FileChannel.MapMode.READ_ONLY, 0, 96 * MIB).load());
    }

    private static FileChannel fileOf(String name, long bytes) throws IOException {
        RandomAccessFile file = new RandomAccessFile(name, "rw");
        file.setLength(bytes);
        return file.getChannel();
    }

    private static long committed(String jcmd, String categories) {
        Pattern line = Pattern.compile("- +(?:" + categories + ") \\(reserved=\\d+, committed=(\\d+)");
        return line.matcher(jcmd).results().mapToLong(found -> Long.parseLong(found.group(1))).sum();
    }

    private static Jvm newest(boolean tracked) {
        return tracked ? Jvm.on(Jdk.newest()).agent("native=summary") : Jvm.on(Jdk.newest());
    }

    private static Running ready(Jvm jvm, String scenario) {
        Running running = jvm.scenario(LedgerTest.class, scenario).start();
        running.awaitLine("READY");
        return running;
    }
}
