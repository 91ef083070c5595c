package agent;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Namespace;
import harness.Program;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Errors that are caught, storms of them, and programs that die of one again and again. */
class RepeatedOutOfMemoryTest {
    private static final int HEAP = 16 << 20;
    private static final String STORM_FILES = "oom=oom.pb.gz,file=exit.txt";
    private static final String NEARLY_FULL = "NEARLY_FULL";
    private static final List<Object> KEPT = new ArrayList<>();

    private final Path folder = Build.newFolder();

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void aCaughtErrorDoesNotUseUpTheReportOfTheFatalOne(Jdk jdk) throws IOException {
        Result run = program(jdk, "", "oversized", 1, "static").run().exitedWith(1);
        String name = "heapmon-" + run.pid() + "-oom";
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder(name + ".pb.gz", name + "-error1.pb.gz");
        assertNamesTheLeak(run.file(name + ".pb.gz"));
        assertThat(Heapmon.report("top", run.file(name + "-error1.pb.gz")).under("leak")).isEmpty();
        for (String file : folder.toFile().list()) {
            assertThat(SafeFilesTest.mode(run.file(file))).isEqualTo("rw-------");
        }
    }

    /** A static variable's objects can leave no room for an orderly exit. */
    @ParameterizedTest
    @CsvSource({"oversized, 20, static", "filling, 10, static"})
    void aStormLeavesFewLinesAndFilesAndTheErrorThatEndsItIsReported(String kind, int errors, String holder) {
        assertReportsTheEndOfAStorm(program(Jdk.newest(), STORM_FILES, kind, errors, holder).run());
    }

    @Test
    void soIsOneWhoseObjectsAreGarbageByTheExit() {
        try (Running jvm = program(Jdk.newest(), STORM_FILES, "oversized", 20, "local").start()) {
            jvm.awaitLine(NEARLY_FULL);
            // The agent looks at the heap between two requests. Without them it might get no core before the end.
            for (int request = 0; request < 2; request++) {
                Heapmon.text("top", jvm.pid(), "--gc");
            }
            assertReportsTheEndOfAStorm(jvm.finish());
        }
    }

    private void assertReportsTheEndOfAStorm(Result run) {
        // The burst of 8, and one more after 2, 6, 14, 30, 62 and 126 seconds.
        assertThat(run.exitedWith(1).stdout().lines().filter(line -> !line.equals(NEARLY_FULL))).hasSizeBetween(8, 14);
        assertThat(folder.toFile().list()).contains("oom-error1.pb.gz", "exit.txt").hasSizeBetween(3, 5);
        assertNamesTheLeak(run.file("oom.pb.gz"));
    }

    @Test
    void errorsThatFindTheHeapUnchangedAreReportedOnce() {
        Result run = program(Jdk.newest(), "interval=2000m", "oversized", 20, "none").run().succeeded();
        assertThat(run.stderr()).containsOnlyOnce("largest holders");
        assertThat(folder.toFile().list()).hasSize(1);
    }

    @Test
    void aRestartWithTheSamePidOverwritesNothingAndALoopKeepsTheFirstAndTheNewestFew() throws IOException {
        Program restart = Namespace.around("true", program(Jdk.newest(), "", "oversized", 0, "static")).in(folder);
        restart.run().exitedWith(1);
        byte[] first = Files.readAllBytes(folder.resolve("heapmon-1-oom.pb.gz"));
        restart.run().exitedWith(1);
        assertNamesTheLeak(folder.resolve("heapmon-1-oom-run2.pb.gz"));
        for (int run = 3; run <= 7; run++) {
            Files.copy(folder.resolve("heapmon-1-oom.pb.gz"), folder.resolve("heapmon-1-oom-run" + run + ".pb.gz"));
        }
        restart.run().exitedWith(1);

        assertThat(folder.resolve("heapmon-1-oom.pb.gz")).hasBinaryContent(first);
        assertThat(folder.toFile().list()).hasSize(6).allMatch(name -> name.matches("heapmon-1-oom(-run[4-8])?\\.pb\\.gz"));
    }

    @Test
    void aLoopWithNewPidsIsBoundedTooAndSparesOtherFilesAndLivePrograms() throws IOException {
        List<String> kept = new ArrayList<>(List.of("heapmon-9000001-oom.pb.gz", "heapmon-9000002-oom-saved.pb.gz",
                "heapmon-" + ProcessHandle.current().pid() + "-oom.pb.gz"));
        List<String> all = new ArrayList<>(kept);
        all.addAll(List.of("heapmon-9000002-oom-error1.pb.gz", "heapmon-9000002-oom.pb.gz"));
        for (int pid = 9000003; pid <= 9000006; pid++) {
            all.add("heapmon-" + pid + "-oom.pb.gz");
            kept.add(all.get(all.size() - 1));
        }
        for (String name : all) {
            Files.writeString(folder.resolve(name), "a profile").toFile().setLastModified(1000L * all.indexOf(name));
        }
        kept.add("heapmon-" + program(Jdk.newest(), "", "oversized", 0, "static").run().exitedWith(1).pid() + "-oom.pb.gz");
        assertThat(folder.toFile().list()).containsExactlyInAnyOrderElementsOf(kept);
    }

    private Program program(Jdk jdk, String options, Object... arguments) {
        return Jvm.on(jdk).collector(Collector.G1).flags("-Xmx" + HEAP).agent("interval=32k," + options)
                .main(RepeatedOutOfMemoryTest.class, arguments).in(folder);
    }

    private static void assertNamesTheLeak(Path profile) {
        assertThat(Heapmon.report("top", profile).bytesUnder("leak")).isGreaterThan(HEAP / 2);
    }

    /** Takes how the errors that it catches come about, their number, and what holds the leak that follows. */
    public static void main(String[] args) throws IOException {
        for (int errors = Integer.parseInt(args[1]); errors > 0; errors--) {
            try {
                Sampled.sink = args[0].equals("oversized") ? new byte[1 << 30] : fill();
            } catch (OutOfMemoryError expected) {
                // It goes on.
            }
        }
        if (!args[2].equals("none")) {
            leak(args[2].equals("static") ? KEPT : new ArrayList<>());
        }
    }

    private static Object fill() {
        List<Object> list = new ArrayList<>();
        while (true) {
            list.add(new byte[100_000]);
        }
    }

    private static void leak(List<Object> list) throws IOException {
        while (true) {
            list.add(new byte[10_000]);
            if (list != KEPT && list.size() == HEAP * 3 / 4 / 10_000) {
                System.out.println(NEARLY_FULL);
                System.in.read();
            }
        }
    }
}
