package command;

import static command.Holders.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Http;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** JVMs of other users, and in containers made of Linux's namespaces. */
class IsolationTest {
    private static final int OWNER = 61001;
    private static final int STRANGER = 61002;
    private static final String OWN_TMP = "mount -t tmpfs -o mode=1777 tmp /tmp";
    private static final String SEALED_VAR_TMP = "mount -t tmpfs -o ro tmp /var/tmp";

    /** The holder, the agent and the command, where every user can read them. */
    @TempDir
    static Path shared;

    @BeforeAll
    static void share() throws IOException {
        Needs.that(new Program(container("true"), as(OWNER), "true").run().status() == 0, "root, with namespaces");
        Needs.that(
                Jdk.all().stream().allMatch(jdk -> new Program(as(OWNER), jdk.tool("java"), "-version").run().status() == 0),
                "JDKs in a folder that every user can read");
        Files.setPosixFilePermissions(shared, PosixFilePermissions.fromString("rwxr-xr-x"));
        Files.copy(Build.COMMAND, shared.resolve("heapmon"));
        Files.copy(Build.AGENT, shared.resolve("libheapmon.so"));
        try (InputStream holder = Holder.class.getResourceAsStream("Holder.class")) {
            Files.copy(holder, Files.createDirectory(shared.resolve("command")).resolve("Holder.class"));
        }
    }

    private static List<String> as(int user) {
        return List.of("setpriv", "--reuid=" + user, "--regid=" + user, "--clear-groups");
    }

    private static List<String> container(String setUp) {
        String script = setUp + " && exec \"$@\"";
        return List.of("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh");
    }

    /** Mounts the shared folder at /mnt, since a /tmp of its own hides it. */
    private static List<String> containerWith(String... mounts) {
        return container("mount --bind . /mnt && cd /mnt && " + String.join(" && ", mounts));
    }

    private static List<Object> java(Jdk jdk) {
        return List.of(jdk.tool("java"), Jvm.checks(jdk), "-Xmx400m", "-cp", ".", Holder.class.getName());
    }

    private static Running start(Object... words) {
        return Holders.start(new Program(words).in(shared));
    }

    private static Program heapmonAs(int user, Object... arguments) {
        return new Program(as(user), "./heapmon", List.of(arguments)).in(shared);
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void rootAttachesToAnotherUsersJvmInAContainer(Jdk jdk) {
        try (Running container = start(containerWith(OWN_TMP), as(OWNER), java(jdk))) {
            long pid = Holders.jvmOf(container);
            // A user without a name shares no counters, which leaves only this file to tell the version.
            if (Files.exists(jdk.home().resolve("release"))) {
                assertThat(AttachTest.listing(pid).get("java").getAsString()).startsWith(String.valueOf(jdk.feature()));
            }
            Holders.assertAttaches(container);
            assertThat(Path.of("/proc/" + pid + "/root/tmp/.heapmon-1")).exists();
            assertThat(container.finish().succeeded().stdout()).isEqualTo("READY\nHELD\n");
        }
    }

    @Test
    void rootAttachesInARootlessContainer() {
        List<String> userNamespace = List.of("unshare", "--user", "--map-root-user");
        try (Running container = start(as(OWNER), userNamespace, containerWith(OWN_TMP), java(Jdk.newest()))) {
            Holders.assertAttaches(container);
        }
    }

    @Test
    void onlyTheOwnerAndRootCommandTheAgent() throws IOException {
        try (Running jvm = start(containerWith(OWN_TMP), as(OWNER), java(Jdk.newest()))) {
            long pid = Holders.jvmOf(jvm);
            assertRefused(heapmonAs(STRANGER, "attach", pid), "belongs to the user " + OWNER, "as root");
            heapmonAs(OWNER, "attach", pid).run().succeeded();
            assertRefused(heapmonAs(STRANGER, "stop", pid), "belongs to the user " + OWNER, "as root");
            assertThat(heapmonAs(STRANGER, "ps").run().succeeded().stdout()).startsWith("No JVM was found");

            Path socket = Path.of("/proc/" + pid + "/root/tmp/.heapmon-1");
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(socket))).isEqualTo("rw-------");
            assertThat(Heapmon.json("stats", pid).get("state").getAsString()).isEqualTo("sampling");
        }
    }

    @Test
    void withNoSafeFolderTheLibraryIsHandedOverFromMemory() {
        String noexecTmp = "mount -t tmpfs -o mode=1777,noexec tmp /tmp";
        try (Running container = start(containerWith(noexecTmp, SEALED_VAR_TMP), as(OWNER), java(Jdk.newest()))) {
            long pid = Holders.jvmOf(container);
            assertRefused(Heapmon.command("attach", pid), "no safe place", "noexec", "inside its container");

            List<Object> inside = List.of("nsenter", "--target", pid, "--mount", "--pid");
            new Program(inside, as(OWNER), "/mnt/heapmon", "attach", 1, "--interval", Holders.INTERVAL).run().succeeded();
            Holders.hold(container);
            Holders.assertHeld(Heapmon.report("top", pid, "--gc"));
            assertThat(AttachTest.listing(pid).get("agent_loaded").getAsBoolean()).isTrue();
        }
    }

    @Test
    void aReadOnlyTmpIsNamed() {
        try (Running container = start(containerWith("mount -t tmpfs -o ro tmp /tmp", OWN_TMP.replace(" /tmp", " /var/tmp")),
                java(Jdk.newest()))) {
            assertRefused(Heapmon.command("attach", Holders.jvmOf(container)), "needs a /tmp that it can write to");
            assertThat(container.finish().succeeded().stdout()).isEqualTo("READY\n");
        }
    }

    /** As in a pod: one pid namespace, where the server sees only this JVM, and a /tmp for each container. */
    @Test
    void aSidecarFindsAJvmThatIsRestarted() {
        String app = "unshare --mount sh -c '" + OWN_TMP + " && exec \"$@\"' sh " + String.join(" ", as(OWNER)) + " \"$@\"";
        String sidecar = String.join(" ", as(OWNER)) + " ./heapmon serve --all --listen 127.0.0.1:0";
        String script = "export JAVA_TOOL_OPTIONS=-agentpath:/mnt/libheapmon.so; " + sidecar + " & read go; " + app + "; " + app;
        try (Running pod = new Program(containerWith(OWN_TMP), "sh", "-c", script, "sh", java(Jdk.newest())).in(shared).start()) {
            URI metrics = URI.create(pod.awaitLine("Serving on")).resolve("metrics");
            assertThat(Http.get(metrics).body()).contains("heapmon_jvms 0");
            pod.send("");
            pod.awaitLine("READY");
            String firstPid = ServeTest.group("heapmon_up\\{pid=\"(\\d+)\"} 1", Http.get(metrics).body());

            ProcessHandle.of(Holders.jvmOf(pod)).orElseThrow().destroyForcibly();
            pod.awaitLine("READY");
            assertThat(Http.get(metrics).body()).contains("heapmon_jvms 1").doesNotContain("pid=\"" + firstPid + "\"");
        }
    }
}
