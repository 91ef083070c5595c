package command;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.H2;
import workloads.NativeLeak;

class RunTest {
    private static List<String> holder(Jdk jdk, Object... arguments) {
        return Holders.program(Jvm.on(jdk), arguments).words();
    }

    @Test
    void profilesH2AndSuggestsCommandsThatWork() {
        List<String> h2 = Jvm.on(Jdk.newest()).flags("-XX:TieredStopAtLevel=1").main(H2.class, 100).words();
        Result run = Heapmon.command("run", "--", h2).run().succeeded();

        assertThat(run.stdout()).startsWith("READY\n").doesNotContain("BYTES  ");
        assertThat(run.stderr()).contains("Allocated: ", "workloads.H2.addOrder(").containsPattern("Wrote heapmon-\\d+.pb.gz");
        List<String> suggested = run.stderr().lines().filter(line -> line.startsWith("  heapmon ")).collect(Collectors.toList());
        assertThat(suggested).hasSize(3);
        String path = Build.COMMAND.getParent() + ":" + System.getenv("PATH");
        suggested.forEach(line -> new Program("sh", "-c", line).env("PATH", path).in(run.folder()).run().succeeded());
    }

    @Test
    void theSummaryHasNativeMemoryWhereThatIsTracked() {
        List<String> leak = Jvm.on(Jdk.newest()).flags("-Xmx512m").main(NativeLeak.class).words();
        assertThat(Heapmon.command("run", "--native", "detail", "--", leak).run().succeeded().stderr())
                .contains("workloads.NativeLeak.leakDeflater(");
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void passesOnTheStreamsAndTheStatus(Jdk jdk) {
        Program command =
                Heapmon.command("run", "--interval", "64k", "--gc", "-o", "p.pb.gz", "-o", "p.html", holder(jdk, 0, 7));
        try (Running run = Holders.start(command)) {
            Holders.hold(run);
            Result result = run.finish().exitedWith(7);

            assertThat(result.stdout()).isEqualTo("READY\nHELD\n");
            assertThat(result.stderr()).contains("In use after the collection", "command.Holder.hold(Holder.java:");
            assertThat(result.folder().toFile().list()).containsExactlyInAnyOrder("p.pb.gz", "p.html");
            Holders.assertHeld(Heapmon.report("top", result.file("p.pb.gz")));
        }
    }

    @Test
    void aSignalEndsTheJvmWhichStillLeavesItsProfile() {
        List<String> java = holder(Jdk.newest(), Holders.MEBIBYTES);
        try (Running run = Holders.start(Heapmon.command("run", "--interval", "64k", "-o", "p.json", "--view", "live", java))) {
            run.signal("TERM");
            run.await("the summary", () -> run.stderr().contains("Wrote p.json"));
            Holders.assertHeld(Report.read(run.finish().exitedWith(128 + 15).file("p.json")));
        }
    }

    @Test
    void aRunWithNoSampleSaysSoInPlaceOfTables() {
        Result run = Heapmon.command("run", "--interval", "2000m", Jdk.newest().tool("java"), "-version").run().succeeded();
        assertThat(run.stderr()).contains("took no sample", "--interval").doesNotContain("Next:");
    }

    @Test
    void aKilledJvmIsReported() {
        try (Running run = Holders.start(Heapmon.command("run", holder(Jdk.newest())))) {
            ProcessHandle.of(Holders.jvmOf(run)).orElseThrow().destroyForcibly();
            run.await("the remark", () -> run.stderr().contains("no JVM left a profile"));
            assertThat(run.finish().exitedWith(128 + 9).folder()).isEmptyDirectory();
        }
    }

    @Test
    void aScriptsJvmsEachGetAFileAndTheBusiestGetsTheName() throws IOException {
        Path folder = Files.createDirectory(Build.newFolder().resolve("it's 100%p, a=b"));
        String script = "cd /; \"$@\" 1; \"$@\" " + Holders.MEBIBYTES + "; \"$@\" 2";
        Heapmon.command("run", "--interval", "64k", "-o", "p.pb.gz", "sh", "-c", script, "sh", holder(Jdk.newest()))
                .in(folder)
                .run()
                .succeeded();

        assertThat(folder.toFile().list()).hasSize(3).allMatch(name -> name.matches("p(-\\d+)?\\.pb\\.gz"));
        Holders.assertHeld(Heapmon.report("top", folder.resolve("p.pb.gz"), "--view", "alloc"));
    }

    @Test
    void periodicFilesComeWhileItRunsAndOnlyTheyStay() {
        Program command = Heapmon.command("run", "--every", "1s", "-o", "p-%t.json", holder(Jdk.newest(), 8));
        try (Running run = Holders.start(command)) {
            run.await("two files", () -> run.folder().toFile().list((folder, name) -> name.startsWith("p-")).length >= 2);
            assertThat(run.finish().succeeded().stderr()).contains("command.Holder.hold", "The agent wrote p-%t.json");
            assertThat(run.folder().toFile().list()).allMatch(name -> name.matches("p-.+\\.json"));
        }
    }

    @Test
    void aPausedRunSamplesFromTheAttachOn() {
        Jvm sealed = Jvm.on(Jdk.newest()).flags("-XX:+DisableAttachMechanism");
        List<String> java = Holders.program(sealed, Holders.MEBIBYTES).words();
        try (Running run = Holders.start(Heapmon.command("run", "--paused", "-o", "p.pb.gz", java))) {
            Holders.assertAttaches(run);
            Holders.assertHeld(Heapmon.report("top", run.finish().succeeded().file("p.pb.gz")));
        }
    }
}
