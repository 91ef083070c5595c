package stress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Needs;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import workloads.stress.Obedient;

/** {@code every} and {@code keep}. These tests mostly wait for periods to pass, so they run side by side. */
@Execution(ExecutionMode.CONCURRENT)
class ContinuousTest {
    private static final String DATED = "app-\\d{8}-\\d{6}\\.pb\\.gz";
    private static final String RETRYING = "trying again each period";

    private final Path folder = Build.newFolder();

    @Test
    void liveDataOutlastsRotationAndAKillLosesOnePeriodAtMost() throws IOException {
        try (Running jvm = program("interval=16k,keep=2,file=app-%t.pb.gz").start()) {
            Host.order(jvm, "leak", "gc");
            awaitNewFiles(jvm, 3);
            Host.order(jvm, "leakMore", "gc");
            // The first may have been under way. The second is from the period that follows.
            awaitNewFiles(jvm, 2);
            jvm.signal("KILL");
            jvm.finish().exitedWith(128 + 9);
            Files.delete(Host.socket(jvm.pid()));
        }

        List<String> left = dated();
        assertThat(left).as("the kill may come before the oldest is deleted").hasSizeBetween(2, 3);
        left.forEach(name -> assertThat(Host.samples(folder.resolve(name))).isPositive());
        Report newest = Heapmon.report("top", folder.resolve(left.get(left.size() - 1)));
        // About 1,000 samples each, so this is six standard deviations.
        assertThat(newest.bytesUnder("leak")).isCloseTo(Obedient.BYTES, withinPercentage(20));
        assertThat(newest.bytesUnder("leakMore")).isCloseTo(Obedient.BYTES, withinPercentage(20));
    }

    @Test
    void onlyTheAgentsOwnFilesAreDeleted() throws IOException {
        Path earlierRun = Files.writeString(folder.resolve("app-20200101-000000.pb.gz"), "an earlier run's");
        try (Running jvm = program("keep=3,file=app-%t.pb.gz").start()) {
            awaitNewFiles(jvm, 1);
            List<String> names = dated();
            Path replaced = Files.writeString(folder.resolve(names.get(names.size() - 1)), "the user's now");
            awaitNewFiles(jvm, 4);
            Host.unharmed(jvm.finish(), 0);

            assertThat(earlierRun).hasContent("an earlier run's");
            assertThat(replaced).hasContent("the user's now");
            assertThat(Host.names(folder)).hasSize(2 + 3);
        }
    }

    @Test
    void aNameWithoutTheTimeHoldsTheNewestAndAnEarlierRunsLastProfileIsSpared() throws IOException {
        checkFixedName(program("keep=2,file=app.pb.gz"));
    }

    @Test
    void rotationNeedsNoHardLinks() throws IOException {
        checkFixedName(program("keep=2,file=app.pb.gz").env("LD_PRELOAD", NativeLibrary.of("no_links")));
    }

    private void checkFixedName(Program program) throws IOException {
        Path file = Files.writeString(folder.resolve("app.pb.gz"), "an earlier run's");
        Files.setLastModifiedTime(file, FileTime.from(Instant.parse("2020-01-01T00:00:00Z")));
        try (Running jvm = program.start()) {
            awaitNewFiles(jvm, 3);
            Host.order(jvm, "work");
            Host.unharmed(jvm.finish(), 0);
        }

        assertThat(folder.resolve("app-20200101-000000.pb.gz")).hasContent("an earlier run's");
        assertThat(dated()).hasSize(2);
        assertThat(Host.allocations(file).bytesUnder("work")).isPositive();
    }

    @Test
    void aStopWritesTheFilesAndTheNextStartGoesOnRotatingThem() {
        try (Running jvm = program("keep=2,every=1h,file=app-%t.pb.gz").start()) {
            Host.order(jvm, "work");
            Heapmon.text("stop", jvm.pid());
            assertThat(dated()).hasSize(1);
            assertThat(Host.allocations(folder.resolve(dated().get(0))).bytesUnder("work")).isPositive();

            Heapmon.text("attach", jvm.pid(), "--every", "1s", "-o", folder.resolve("app-%t.pb.gz"));
            awaitNewFiles(jvm, 2);
            Host.unharmed(jvm.finish(), 0);
            assertThat(dated()).hasSize(2);
        }
    }

    @Test
    void aVanishedFolderIsReportedOnceAndRetried() throws IOException {
        Path profiles = Files.createDirectory(folder.resolve("profiles"));
        try (Running jvm = program("file=profiles/heap.pb.gz,file=app-%t.pb.gz").start()) {
            jvm.awaitLine("READY");
            Files.move(profiles, folder.resolve("gone"));
            jvm.await("the report", () -> jvm.stderr().contains(RETRYING));
            awaitNewFiles(jvm, 3);
            Files.createDirectory(profiles);
            checkRecovery(jvm, profiles, "No such file or directory");

            Files.move(profiles, folder.resolve("gone again"));
            List<String> complaints = Host.complaints(jvm.finish().succeeded().stderr());
            assertThat(complaints.get(complaints.size() - 1)).as("at exit").contains("cannot write")
                    .doesNotContain(RETRYING);
        }
    }

    @Test
    void aFullDiskIsReportedOnceAndRetriedAndDoesNotPreventTheStart() throws IOException {
        Path unshare = Needs.program("unshare");
        Needs.that(new Program(unshare, "-rm", "true").run().status() == 0, "a mount namespace of its own");
        // A file system that only this JVM sees, with neither a block nor an inode to spare.
        String fill = "mkdir disk && mount -t tmpfs -o size=256k,nr_inodes=8 none disk && for n in 1 2 3 4 5 6 7 8; do "
                + "head -c 256k /dev/zero >disk/filler$n; done 2>/dev/null; exec \"$@\"";
        List<String> java = program("keep=2,file=disk/heap.pb.gz,file=app-%t.pb.gz").words();
        try (Running jvm = new Program(unshare, "-rm", "sh", "-c", fill, "sh", java).in(folder).start()) {
            Path disk = Path.of("/proc/" + jvm.pid() + "/cwd/disk");
            jvm.await("the report", () -> jvm.stderr().contains(RETRYING));
            // The first filler has all the blocks, so now a file can be made and not written.
            for (int filler = 2; filler <= 8; filler++) {
                Files.deleteIfExists(disk.resolve("filler" + filler));
            }
            awaitNewFiles(jvm, 3);
            assertThat(disk.resolve("heap.pb.gz")).doesNotExist();
            jvm.await("no part of a file", () -> Host.names(disk).equals(List.of("filler1")));

            Files.delete(disk.resolve("filler1"));
            checkRecovery(jvm, disk, "No space left on device");
            Result run = jvm.finish().succeeded();
            assertThat(Host.complaints(run.stderr())).hasSize(2);
        }
    }

    private static void checkRecovery(Running jvm, Path profiles, String cause) {
        Host.order(jvm, "work");
        jvm.await("the recovery", () -> jvm.stderr().contains("works again"));
        assertThat(Host.complaints(jvm.stderr())).hasSize(2).first().asString().contains("heap.pb.gz", cause, RETRYING);
        assertThat(Host.stats(profiles.resolve("heap.pb.gz")).get("state").getAsString()).isEqualTo("sampling");
    }

    private Program program(String options) {
        return Jvm.on(Jdk.newest()).agent("every=1s," + options).main(Obedient.class).in(folder);
    }

    /** Oldest first. */
    private List<String> dated() {
        return Host.names(folder).stream().filter(name -> name.matches(DATED)).collect(Collectors.toList());
    }

    private void awaitNewFiles(Running jvm, int count) {
        Set<String> seen = new TreeSet<>(dated());
        int wanted = seen.size() + count;
        jvm.await(count + " more files", () -> seen.addAll(dated()) && seen.size() >= wanted);
    }
}
