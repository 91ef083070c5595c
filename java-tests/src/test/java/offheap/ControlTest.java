package offheap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import dev.heapmon.HeapMonitor;
import dev.heapmon.NativeMemory;
import dev.heapmon.NativeMemory.Unit;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Running;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.zip.Deflater;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Starting, baselines and stopping, from the command and from Java. */
class ControlTest {
    private static final int BUFFER_BYTES = 3 << 20;
    private static final int FILE_BYTES = 1 << 20;
    private static final List<Object> HELD = new ArrayList<>();

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void afterALateAttachTheDifferenceNamesWhatGrewAndWhatShrank(Jdk jdk) {
        try (Running jvm = Jvm.on(jdk).scenario(ControlTest.class, "stepAtEachLine").start()) {
            jvm.awaitLine("READY");
            assertThat(Heapmon.command("attach", jvm.pid(), "--native", "detail", "--native-interval", "0").run().succeeded().stderr())
                    .contains("heapmon native " + jvm.pid());
            step(jvm);
            assertThat(refusal("native", jvm.pid(), "--diff")).contains("heapmon native " + jvm.pid() + " --baseline");
            Heapmon.text("native", jvm.pid(), "--baseline");
            Path before = jvm.folder().resolve("before.pb.gz");
            Heapmon.text("dump", jvm.pid(), "-o", before);
            step(jvm);

            Report sinceBaseline = Heapmon.report("native", jvm.pid(), "--diff");
            for (Report change : List.of(sinceBaseline, Heapmon.report("diff", before, jvm.pid(), "--view", "native"))) {
                assertThat(change.under("takeBuffer").get(0).bytes).isEqualTo(BUFFER_BYTES);
                assertThat(change.under("mapFile").get(0).bytes).isEqualTo(FILE_BYTES);
                assertThat(change.under("mapFile").get(0).className).isEqualTo("mmap file");
                assertThat(change.bytesUnder("openDeflater")).isLessThan(-250_000);
            }
            assertThat(Heapmon.text("native", jvm.pid(), "--diff", "--detail", "--unit", "KB"))
                    .contains("Native tracking began after the program had started")
                    .containsPattern("\\+3072 KiB .* malloc in libjvm.so");
            jvm.finish().succeeded();
        }
    }

    @Test
    void whenTrackingStopsItsFiguresStayWithTheReason() {
        // With no compilers, whose arenas would hide a buffer too many.
        try (Running jvm = Jvm.on(Jdk.newest()).agent("").flags("-Xint").scenario(ControlTest.class, "stepAtEachLine").start()) {
            jvm.awaitLine("READY");
            assertThat(Heapmon.text("native", jvm.pid())).contains("Java heap", "heapmon set " + jvm.pid() + " --native detail");
            Heapmon.text("set", jvm.pid(), "--native", "summary", "--native-interval", "0");
            step(jvm);
            assertThat(Heapmon.text("native", jvm.pid(), "--detail")).contains("only with native=detail", "began after");

            Heapmon.text("set", jvm.pid(), "--native", "off");
            step(jvm);
            NativeReport last = new NativeReport(jvm.pid());
            assertThat(last.stopReason()).isEqualTo("it was turned off with native=off");
            assertThat(last.figure("libjvm.so", "malloc_bytes")).isBetween((long) BUFFER_BYTES, 2L * BUFFER_BYTES - 1);
            assertThat(refusal("native", jvm.pid(), "--baseline")).contains("tracking is off");

            Heapmon.text("set", jvm.pid(), "--native", "detail");
            step(jvm);
            Heapmon.text("stop", jvm.pid());
            step(jvm);
            Report afresh = Heapmon.report("top", jvm.pid(), "--view", "native");
            assertThat(afresh.under("takeBuffer").get(0).bytes).isEqualTo(BUFFER_BYTES);
            assertThat(afresh.notes()).anyMatch(note -> note.startsWith("Native tracking has stopped: "));
            jvm.finish().succeeded();
        }
    }

    @Test
    void aCollectionFreesDeadBuffersBeforeTheReport() {
        try (Running jvm = Jvm.on(Jdk.newest()).agent("native=detail").scenario(ControlTest.class, "dropBuffers").start()) {
            jvm.awaitLine("READY");
            assertThat(Heapmon.report("top", jvm.pid(), "--view", "native").bytesUnder("dropBuffers")).isGreaterThan(40 << 20);
            assertThat(Heapmon.report("top", jvm.pid(), "--view", "native", "--gc").bytesUnder("dropBuffers")).isLessThan(20 << 20);
        }
    }

    static void dropBuffers() throws IOException {
        while (HELD.size() < 20_000) {
            HELD.add(ByteBuffer.allocateDirect(4096));
        }
        System.gc();
        HELD.clear();
        System.out.println("READY");
        System.in.read();
    }

    @Test
    void theJavaApiReportsAndCompares() {
        Jvm.on(Jdk.all().get(0)).scenario(ControlTest.class, "useTheApi").run().succeeded();
    }

    static void useTheApi() throws IOException {
        assertThatIllegalStateException().isThrownBy(() -> NativeMemory.summary(Unit.AUTO)).withMessageContaining("native=detail");
        HeapMonitor.start("native=detail,native-interval=0");
        assertThatIllegalStateException().isThrownBy(() -> NativeMemory.summaryDiff(Unit.AUTO)).withMessageContaining("baseline()");
        assertThatNullPointerException().isThrownBy(() -> NativeMemory.summary(null));

        Deflater deflater = openDeflater();
        NativeMemory.baseline();
        takeBuffer();
        deflater.end();
        HeapMonitor.sync();
        assertThat(NativeMemory.summary(Unit.GB)).contains("GiB", "Java heap", "Unexplained").doesNotContain("MiB", "takeBuffer");
        assertThat(NativeMemory.detail(Unit.B)).contains(BUFFER_BYTES + " B", "ControlTest.takeBuffer(ControlTest.java:");
        assertThat(NativeMemory.summaryDiff(Unit.KB)).containsPattern("-262 KiB .* lib(z|zip)\\.so");
        assertThat(NativeMemory.detailDiff(Unit.MB)).containsPattern("\\+3.0 MiB .* malloc in libjvm.so").contains("openDeflater");

        HeapMonitor.stop();
        String last = NativeMemory.detail(Unit.B);
        takeBuffer();
        assertThat(NativeMemory.detail(Unit.B)).isEqualTo(last).contains("Native tracking has stopped: ", "takeBuffer");
        assertThatIllegalStateException().isThrownBy(NativeMemory::baseline);
    }

    /** Each step takes a buffer and maps a file. The first opens a deflater, and the next closes it. */
    static void stepAtEachLine() throws IOException {
        Path file = Files.write(Path.of("mapped"), new byte[FILE_BYTES]);
        Deflater deflater = null;
        System.out.println("READY");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
            takeBuffer();
            mapFile(file);
            if (deflater == null) {
                deflater = openDeflater();
            } else {
                deflater.end();
            }
            System.out.println("DONE");
        }
    }

    private static void takeBuffer() {
        HELD.add(ByteBuffer.allocateDirect(BUFFER_BYTES));
    }

    private static void mapFile(Path file) throws IOException {
        try (FileChannel channel = FileChannel.open(file)) {
            HELD.add(channel.map(FileChannel.MapMode.READ_ONLY, 0, FILE_BYTES).load());
        }
    }

    private static Deflater openDeflater() {
        return new Deflater();
    }

    private static void step(Running jvm) {
        jvm.send("");
        jvm.awaitLine("DONE");
    }

    private static String refusal(Object... arguments) {
        return Heapmon.command(arguments).run().exitedWith(1).stderr();
    }
}
