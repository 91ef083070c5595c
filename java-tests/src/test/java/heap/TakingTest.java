package heap;

import static heap.HeapReport.retained;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Taking a dump of a running JVM does it no harm, and leaves nothing behind. */
class TakingTest {
    static Object[] hoard;

    @Test
    void itWarnsFirstAndKeepsTheDumpOnlyIfAsked() throws IOException {
        Path temp = Build.newFolder();
        try (Running jvm = Programs.knownHeap(Jdk.newest().home())) {
            Result result = Heapmon.command("heap", jvm.pid(), "--temp", temp, "--keep", "kept.hprof").run().succeeded();
            assertThat(result.stderr()).startsWith("JVM " + jvm.pid() + " will now pause").contains(temp.toString());
            assertThat(result.stdout()).contains("KnownHeap.sessions → HashMap.table");
            assertThat(temp).isEmptyDirectory();
            Path kept = result.file("kept.hprof");
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(kept))).isEqualTo("rw-------");

            for (List<Object> flags : List.of(List.<Object>of("--keep", kept), List.<Object>of("-o", "no/such.json"))) {
                assertThat(Heapmon.command("heap", jvm.pid(), flags).run().exitedWith(1).stderr()).doesNotContain("pause");
            }
            assertThat(Heapmon.command("heap", jvm.pid(), "-o", kept).run().exitedWith(2).stderr()).contains("--keep");
            assertThat(Heapmon.text("heap", kept)).contains("KnownHeap.sessions");
            jvm.finish().succeeded();
        }
    }

    @Test
    void anInterruptRemovesTheDump() {
        Path temp = Build.newFolder();
        // The JVM is stopped, so the dump cannot be over before the signal comes.
        try (Running jvm = Programs.scenario(Jvm.unchecked(Jdk.newest()), TakingTest.class, "holdMany");
                Running command = Heapmon.command("heap", jvm.pid(), "--temp", temp).start()) {
            command.await("the warning", () -> command.stderr().contains("will now pause"));
            jvm.signal("STOP");
            command.signal("TERM");
            assertThat(command.finish().status()).isEqualTo(128 + 15);
            assertThat(temp).isEmptyDirectory();
            jvm.signal("CONT");
            jvm.finish().succeeded();
            assertThat(temp).isEmptyDirectory();
        }
    }

    static void holdMany() throws IOException {
        for (int i = 0; i < 1_000_000; i++) {
            hoard = new Object[] {hoard};
        }
        System.out.println("READY");
        System.in.read();
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void aHeapThatHasRunOutIsDumped(Jdk jdk) {
        Jvm command = Jvm.unchecked(jdk).collector(Collector.SERIAL).flags("-Xmx24m");
        try (Running jvm = Programs.scenario(command, TakingTest.class, "fillUp", 1 << 16)) {
            assertThat(retained(new HeapReport(jvm.pid()).holder("TakingTest.hoard"))).isGreaterThan(16 << 20);
            assertThat(jvm.isAlive()).isTrue();
        }
    }

    /** Such a JVM cannot start its attach listener. The jhsdb of some builds cannot read their own JVM. */
    @Test
    void aHeapThatIsFullToTheLastByteIsLeftToJhsdb() {
        Jvm command = Jvm.unchecked(Jdk.newest()).collector(Collector.G1).flags("-Xmx12m");
        try (Running jvm = Programs.scenario(command, TakingTest.class, "fillUp", 1)) {
            Result result = Heapmon.command("heap", jvm.pid()).run();
            assertThat(result.stderr()).contains("too full for it to take commands, so jhsdb will read it");
            assertThat(result.status() == 0 ? result.stdout() : result.stderr()).containsPattern("1 .* TakingTest.hoard|jhsdb failed");
            assertThat(jvm.isAlive()).isTrue();
        }
    }

    static void fillUp(String leastLength) throws InterruptedException {
        int least = Integer.parseInt(leastLength);
        byte[] ready = "READY\n".getBytes();
        System.out.write("filling\n".getBytes(), 0, 8);
        Thread.sleep(1);
        for (int size = 1 << 16; size >= least; size /= 16) {
            try {
                while (true) {
                    Object[] more = new Object[size];
                    more[0] = hoard;
                    hoard = more;
                }
            } catch (OutOfMemoryError expected) {
                // Smaller ones may still fit.
            }
        }
        System.out.write(ready, 0, ready.length);
        Thread.sleep(Long.MAX_VALUE);
    }

    @Test
    void inAContainerTheDumpGoesWhereThereIsRoom() {
        String tiny = "mount -t tmpfs -o size=9m tmp /tmp && mount -t tmpfs -o ro tmp /var/tmp && cd /var/tmp";
        String script = "mount --bind " + Programs.knownHeapClasses() + " /mnt && mount -t tmpfs tmp /srv && " + tiny + " && exec \"$@\"";
        List<String> container = List.of("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh");
        List<String> user = List.of("setpriv", "--reuid=61001", "--regid=61001", "--clear-groups");
        List<Object> java = List.of(container, user, Jdk.newest().tool("java"));
        Needs.that(new Program(java, "-version").run().status() == 0, "root, with namespaces, and a JDK that all can read");
        Programs.knownHeapClasses().toFile().setExecutable(true, false);
        try (Running launcher = Programs.ready(new Program(java, "-Xmx200m", "-cp", "/mnt", "KnownHeap"))) {
            long pid = ProcessHandle.of(launcher.pid()).orElseThrow().children().findFirst().orElseThrow().pid();
            assertThat(Heapmon.command("heap", pid).run().exitedWith(1).stderr())
                    .contains("no safe place", "/tmp counts as memory", "--temp")
                    .doesNotContain("pause");
            assertThat(Heapmon.text("heap", pid, "--temp", "/srv")).contains("KnownHeap.sessions");
            assertThat(Path.of("/proc/" + pid + "/root/srv")).isEmptyDirectory();
            launcher.finish().succeeded();
        }
    }
}
