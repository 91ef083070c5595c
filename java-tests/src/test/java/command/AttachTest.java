package command;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class AttachTest {
    static JsonObject listing(long pid) {
        return Heapmon.json("ps").getAsJsonArray("jvms").asList().stream()
                .map(JsonElement::getAsJsonObject)
                .filter(jvm -> jvm.get("pid").getAsLong() == pid)
                .findFirst()
                .orElseThrow();
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void listsAttachesReportsAndDumps(Jdk jdk) {
        try (Running jvm = Holders.withoutAgent(jdk)) {
            long pid = jvm.pid();
            JsonObject before = listing(pid);
            assertThat(before.get("java").getAsString()).startsWith(String.valueOf(jdk.feature()));
            assertThat(before.get("program").getAsString()).isEqualTo("command.Holder");
            assertThat(before.get("agent_loaded").getAsBoolean()).isFalse();
            Holders.assertRefused(Heapmon.command("top", pid), "no agent", "heapmon attach " + pid);

            Holders.hold(jvm);
            Holders.assertAttaches(jvm);
            assertThat(listing(pid).get("agent_loaded").getAsBoolean()).isTrue();
            assertThat(Heapmon.text("top", pid)).contains("older objects are not seen", "command.Holder.hold(Holder.java:");

            Result dump = Heapmon.command("dump", pid, "-o", "p.pb.gz", "-o", "p.json").run().succeeded();
            Report saved = Heapmon.report("top", dump.file("p.pb.gz"));
            Holders.assertHeld(saved);
            assertThat(Report.read(dump.file("p.json")).json).isEqualTo(saved.json);
            assertThat(jvm.finish().succeeded().stdout()).as("no thread dump").isEqualTo("READY\nHELD\nHELD\n");
        }
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void jcmdLoadsTheAgent(Jdk jdk) {
        try (Running jvm = Holders.withoutAgent(jdk)) {
            String agent = Heapmon.text("path", "agent").trim();
            String options = "interval:" + Holders.INTERVAL + ",gc,file:p.json";
            Result jcmd = new Program(jdk.tool("jcmd"), jvm.pid(), "JVMTI.agent_load", agent, options).run();
            assertThat(jcmd.succeeded().stdout()).contains("return code: 0");

            Holders.hold(jvm);
            assertThat(Heapmon.json("stats", jvm.pid()).get("interval_bytes").getAsInt()).isEqualTo(64 << 10);
            Holders.assertHeld(Report.read(jvm.finish().succeeded().file("p.json")));
        }
    }

    @Test
    void aReportFromASavedFileEqualsTheLiveOne() {
        try (Running jvm = Holders.withAgent()) {
            long pid = jvm.pid();
            Holders.hold(jvm);
            Path file = Heapmon.command("dump", pid, "--gc", "-o", "p.pb.gz").run().succeeded().file("p.pb.gz");
            Report saved = Heapmon.report("top", file);
            assertThat(saved.under("hold")).hasSizeGreaterThanOrEqualTo(2);
            assertThat(Heapmon.json("top", pid).get("sites")).isEqualTo(saved.json.get("sites"));

            // A stop holds the clock, so that the headings are equal too.
            Heapmon.text("stop", pid);
            Heapmon.text("dump", pid, "-o", file);
            for (String report : List.of(
                    "top", "top --json", "top --view live --by stack", "top --view alloc --by thread", "top --view peak",
                    "top --view garbage --by class", "top --view frequent --innermost", "top --lifetimes", "stats --json")) {
                List<String> words = List.of(report.split(" "));
                assertThat(Heapmon.text(words, file)).as(report).isEqualTo(Heapmon.text(words, pid));
            }
        }
    }

    @Test
    void setKeepsTheSamplesStopKeepsThemAndAttachBeginsAfresh() {
        try (Running jvm = Holders.withAgent()) {
            long pid = jvm.pid();
            Heapmon.text("set", pid, "--interval", "32 KB");
            assertThat(Heapmon.command("attach", pid).run().succeeded().stderr()).contains("already sampling every 32");
            Holders.assertRefused(Heapmon.command("attach", pid, "--depth", 8), "already sampling", "heapmon stop");
            Holders.assertHeld(Heapmon.report("top", pid, "--gc"));

            Heapmon.text("stop", pid);
            Holders.hold(jvm);
            Report stopped = Heapmon.report("top", pid);
            Holders.assertHeld(stopped);
            assertThat(stopped.notes()).anyMatch(note -> note.startsWith("Sampling has stopped"));
            Holders.assertRefused(Heapmon.command("set", pid, "--interval", "1m"), "not sampling", "heapmon attach");

            Holders.assertAttaches(jvm);
        }
    }

    @Test
    void diffAndMergeTakePidsAndFiles() {
        try (Running jvm = Holders.withAgent()) {
            Path file = Heapmon.command("dump", jvm.pid(), "--gc", "-o", "p.pb.gz").run().succeeded().file("p.pb.gz");
            Holders.hold(jvm);
            Report change = Heapmon.report("diff", file, jvm.pid(), "--gc", "--by", "method");
            Holders.assertHeld(change);
            assertThat(change.sites.get(0).json.get("noise").getAsBoolean()).isFalse();

            Path sum = Heapmon.command("merge", file, jvm.pid(), "-o", "sum.json").run().succeeded().file("sum.json");
            // Both are of one run, which has held twice by now.
            Holders.assertHeld(Report.read(sum).bytesUnder("hold") / 2);
        }
    }

    @Test
    void aFileIsWrittenWhereTheCommandWasTyped() {
        try (Running jvm = Holders.withoutAgent(Jdk.newest(), "-Xrs", "-XX:-UsePerfData")) {
            Path folder = Build.newFolder();
            Heapmon.command("attach", jvm.pid(), "--interval", Holders.INTERVAL, "--view", "live", "-o", "a,b=%p.json")
                    .in(folder)
                    .run()
                    .succeeded();
            Holders.hold(jvm);
            jvm.finish().succeeded();
            Holders.assertHeld(Report.read(folder.resolve("a,b=" + jvm.pid() + ".json")));
        }
    }
}
