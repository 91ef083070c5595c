package offheap;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Running;
import java.io.IOException;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Nearly as many mappings as Linux allows by default, as a search index or a message log makes them. */
class MappingsTest {
    private static final int COUNT = 60_000;
    private static final int SEGMENT_BYTES = 64 << 10;
    private static final List<MappedByteBuffer> HELD = new ArrayList<>();

    @TempDir
    Path folder;

    @Test
    void byDefaultEachIsAtItsLine() {
        Path profile = record("native=detail");
        Report top = Heapmon.report("top", profile, "--view", "native", "--by", "stack");
        assertThat(mapped(top).mapToLong(site -> site.objects).sum()).isEqualTo(COUNT);
        assertThat(committedBytes(profile)).isEqualTo((long) COUNT * SEGMENT_BYTES);
        assertThat(top.notes()).noneMatch(note -> note.contains("memory cap"));
        assertThat(losses(profile).asMap().values()).hasSize(4).allMatch(count -> count.getAsLong() == 0);
        assertThat(Heapmon.text("native", profile, "--detail")).containsPattern("These are 20 of \\d+ sites");
    }

    @Test
    void atTheCapTheBytesStayAtTheirLineAndTheLossIsToldAndCounted() {
        Path profile = record("native=detail,memory=8m");
        Report top = Heapmon.report("top", profile, "--view", "native", "--by", "stack");
        assertThat(committedBytes(profile)).isEqualTo((long) COUNT * SEGMENT_BYTES);
        assertThat(top.notes()).anyMatch(note -> note.contains("mappings were joined") && note.contains("Raise 'memory'"));
        assertThat(losses(profile).get("merged_mappings").getAsLong()).isGreaterThan(COUNT / 2);
        assertThat(Heapmon.text("stats", profile)).containsPattern("Native losses .* [1-9]\\d+ mappings joined");
    }

    static void mapSegments() throws IOException {
        try (FileChannel channel = FileChannel.open(Files.write(Path.of("segments"), new byte[SEGMENT_BYTES]))) {
            while (HELD.size() < COUNT) {
                HELD.add(channel.map(FileChannel.MapMode.READ_ONLY, 0, SEGMENT_BYTES));
            }
        }
        // A report lists only the sites with the most in use, and of a file that is what has been read.
        HELD.subList(0, 256).forEach(MappedByteBuffer::load);
        System.out.println("READY");
        System.in.read();
    }

    @Test
    void thoseThatAreNeverReadStillLeak() {
        try (Running jvm = Jvm.on(Jdk.newest()).agent("native=detail").scenario(MappingsTest.class, "mapWithoutEnd").start()) {
            jvm.awaitLine("READY");
            jvm.await("a verdict", () -> Heapmon.text("leaks", jvm.pid(), "--gc", "--filter", "keepMapping").contains("\ngrowing"));
            Report report = Heapmon.report("leaks", jvm.pid(), "--gc", "--view", "native", "--filter", "mmap file");
            assertThat(report.under("keepMapping")).filteredOn(site -> site.className.equals("mmap file")).singleElement().satisfies(site -> {
                assertThat(site.json.get("verdict").getAsString()).isEqualTo("growing");
                assertThat(site.bytes).isZero();
                assertThat(site.objects).isGreaterThanOrEqualTo(100);
            });
            assertThat(report.under("dropMapping")).noneMatch(site -> site.className.equals("mmap file"));
            assertThat(report.notes()).anyMatch(note -> note.contains("of what is mapped"));
        }
    }

    static void mapWithoutEnd() throws IOException, InterruptedException {
        try (FileChannel channel = FileChannel.open(Files.write(Path.of("segments"), new byte[SEGMENT_BYTES]))) {
            while (true) {
                keepMapping(channel);
                dropMapping(channel);
                if (HELD.size() == 100) {
                    System.out.println("READY");
                }
                Thread.sleep(30);
            }
        }
    }

    private static void keepMapping(FileChannel channel) throws IOException {
        HELD.add(channel.map(FileChannel.MapMode.READ_ONLY, 0, SEGMENT_BYTES));
    }

    private static void dropMapping(FileChannel channel) throws IOException {
        channel.map(FileChannel.MapMode.READ_ONLY, 0, SEGMENT_BYTES);
    }

    private Path record(String options) {
        Path profile = folder.resolve("mapped.pb.gz");
        try (Running jvm = Jvm.on(Jdk.newest()).agent(options).scenario(MappingsTest.class, "mapSegments").start()) {
            jvm.awaitLine("READY");
            Heapmon.text("dump", jvm.pid(), "-o", profile);
        }
        return profile;
    }

    private static Stream<Report.Site> mapped(Report top) {
        return top.under("mapSegments").stream().filter(site -> site.className.equals("mmap file"));
    }

    /** Few of them are read, so the view has their number but not their length. */
    private static long committedBytes(Path profile) {
        return mapped(Heapmon.report("native", profile)).mapToLong(site -> site.json.get("committed_bytes").getAsLong()).sum();
    }

    private static JsonObject losses(Path profile) {
        return Heapmon.json("stats", profile).getAsJsonObject("native_losses");
    }
}
