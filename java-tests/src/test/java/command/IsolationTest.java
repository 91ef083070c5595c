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

    /** What root's killed JVM with this pid would have left, and no other user can remove. */
    private static String leftByRoot(String socket) {
        return "touch /tmp/" + socket + " && chmod 600 /tmp/" + socket;
    }

    @Test
    void theAgentListensBesideWhatAnotherUsersJvmHasLeft() {
        try (Running container = start(containerWith(OWN_TMP, leftByRoot(".heapmon-1")), as(OWNER), java(Jdk.newest()))) {
            long pid = Holders.jvmOf(container);
            assertRefused(heapmonAs(OWNER, "stats", pid), "no agent is listening", "heapmon attach");
            Holders.assertAttaches(container);
            assertThat(heapmonAs(OWNER, "stats", pid).run().succeeded().stdout()).isNotEmpty();
            assertThat(Path.of("/proc/" + pid + "/root/tmp/.heapmon-1")).isEmptyFile();
        }
    }

    @Test
    void aSocketThatTheJvmCannotTakeIsNamed() {
        try (Running container = start(containerWith(OWN_TMP, leftByRoot(".java_pid1")), as(OWNER), java(Jdk.newest()))) {
            assertRefused(heapmonAs(OWNER, "attach", Holders.jvmOf(container)), "/tmp/.java_pid1 belongs to the user root", "remove it");
        }
    }

    @Test
    void twoContainersThatShareTmpAreBothReached() throws IOException {
        Path tmp = Files.createTempDirectory(shared, "tmp");
        List<Object> words = List.of(containerWith("mount --bind " + tmp.getFileName() + " /tmp"),
                "env", "JAVA_TOOL_OPTIONS=-agentpath:./libheapmon.so", java(Jdk.newest()));
        try (Running first = start(words); Running second = start(words)) {
            Heapmon.command("stop", Holders.jvmOf(second)).run().succeeded();
            assertThat(Heapmon.json("stats", Holders.jvmOf(first)).get("state").getAsString()).isEqualTo("sampling");
            assertThat(Heapmon.json("stats", Holders.jvmOf(second)).get("state").getAsString()).isEqualTo("stopped");
        }
    }

    /** As systemd starts a service that may listen on port 80. Linux then hides its maps and its root from its own user. */
    private static List<Object> withCapability(int user) {
        return List.of(as(user), "--inh-caps=+net_bind_service", "--ambient-caps=+net_bind_service");
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theOwnerReachesAJvmThatHasAnAmbientCapability(Jdk jdk) {
        try (Running container = start(containerWith(OWN_TMP), withCapability(OWNER), java(jdk))) {
            long pid = Holders.jvmOf(container);
            List<Object> owner = List.of("nsenter", "--target", pid, "--mount", "--pid", as(OWNER));
            assertThat(new Program(owner, "cat", "/proc/1/maps").run().stderr()).contains("Permission denied");

            new Program(owner, "/mnt/heapmon", "attach", 1, "--interval", Holders.INTERVAL).run().succeeded();
            Holders.hold(container);
            Holders.assertHeld(Heapmon.report("top", pid, "--gc"));
            assertThat(new Program(owner, "/mnt/heapmon", "ps").run().succeeded().stdout()).containsPattern(" 1 .* loaded +command.Holder");
            assertThat(container.finish().succeeded().stdout()).isEqualTo("READY\nHELD\n");
        }
    }

    @Test
    void withATmpOfItsOwnSuchAJvmIsLeftAlone() {
        try (Running container = start(containerWith(OWN_TMP), withCapability(OWNER), java(Jdk.newest()))) {
            assertRefused(heapmonAs(OWNER, "attach", Holders.jvmOf(container)), "capabilities", "as root");
            assertThat(container.finish().succeeded().stdout()).isEqualTo("READY\n");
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
        String script = "export JAVA_TOOL_OPTIONS=-agentpath:/mnt/libheapmon.so=label=pod=shop-1; " + sidecar + " & read go; " + app + "; " + app;
        try (Running pod = new Program(containerWith(OWN_TMP), "sh", "-c", script, "sh", java(Jdk.newest())).in(shared).start()) {
            URI printed = URI.create(pod.awaitLine("Serving on"));
            URI metrics = printed.resolve("metrics?" + printed.getQuery());
            assertThat(Http.get(metrics).body()).contains("heapmon_jvms 0");
            pod.send("");
            pod.awaitLine("READY");
            String firstPid = ServeTest.group("heapmon_up\\{pid=\"(\\d+)\"} 1", Http.get(metrics).body());

            ProcessHandle.of(Holders.jvmOf(pod)).orElseThrow().destroyForcibly();
            pod.awaitLine("READY");
            assertThat(Http.get(metrics).body()).contains("heapmon_jvms 1").doesNotContain("pid=\"" + firstPid + "\"")
                    .containsPattern("heapmon_allocated_bytes_total\\{pid=\"\\d+\",pod=\"shop-1\"}");
            pod.send(String.valueOf(Holders.MEBIBYTES));
            pod.awaitLine("HELD");
            Path scrape = Http.download(printed.resolve("debug/pprof/allocs?" + printed.getQuery()));
            assertThat(Heapmon.report("top", scrape, "--view", "alloc", "--label", "pod=shop-1").bytesUnder("hold")).isPositive();
        }
    }

    private static String statusFor(int user, Object... request) {
        List<String> curl = List.of(Needs.program("curl").toString(), "-qso/dev/null", "-w%{http_code}", "--noproxy", "*");
        return new Program(as(user), curl, List.of(request)).run().succeeded().stdout();
    }

    @Test
    void onlyTheOwnerIsServedWithoutTheToken() {
        try (Running jvm = start(as(OWNER), "env", "JAVA_TOOL_OPTIONS=-agentpath:./libheapmon.so", java(Jdk.newest()));
                Running owners = heapmonAs(OWNER, "serve", jvm.pid(), "--listen", "0").start();
                Running roots = Heapmon.command("serve", jvm.pid(), "--listen", "0").start()) {
            for (Running server : List.of(owners, roots)) {
                URI printed = URI.create(server.awaitLine("Serving on"));
                URI metrics = printed.resolve("metrics");
                String bearer = printed.getQuery().replace("token=", "Authorization: Bearer ");
                assertThat(List.of(statusFor(OWNER, metrics), statusFor(STRANGER, printed), statusFor(STRANGER, "-H", bearer, metrics)))
                        .containsOnly("200");
                assertThat(List.of(statusFor(STRANGER, metrics), statusFor(STRANGER, printed + "0"))).containsOnly("401");
                // A port-forward is root's, whoever is at its far end.
                assertThat(Http.get(metrics).statusCode()).isEqualTo(server == roots ? 200 : 401);
            }
        }
    }

    /** Its commands as its user would run them, with the image's folder and the volume moved into a container's /tmp. */
    @Test
    void theKubernetesRecipeCanRunAgainAndKeepsTheImagesOptions() {
        String recipe = Recipes.with("kind: Pod").replace("/opt/heapmon/", "/mnt/").replace("/agent/", "/tmp/")
                .replace(":6060", "127.0.0.1:0");
        String copy = String.join(" ", Recipes.list("command", recipe));
        String variable = ServeTest.group("env: \\[\\{name: (\\w+)", recipe) + "=" + ServeTest.group("value: \"(.*)\"", recipe);
        String sidecar = "./heapmon " + String.join(" ", Recipes.list("args", recipe));
        String script = String.format("%s; chmod a-w /tmp/*.so; %1$s; %s & %s \"$@\"", copy, sidecar, variable);
        Program pod = new Program(containerWith(OWN_TMP), as(OWNER), "sh", "-ec", script, "sh", java(Jdk.newest()));
        String token = "the-token-of-the-secret";
        try (Running running = pod.in(shared).env("JAVA_TOOL_OPTIONS", "-XX:+UseSerialGC").env("HEAPMON_TOKEN", token).start()) {
            running.await("both", () -> running.stdout().contains("READY") && running.stdout().contains("Serving on"));
            URI metrics = URI.create(running.awaitLine("Serving on")).resolve("metrics?token=" + token);
            assertThat(Http.get(metrics).body()).contains("heapmon_jvms 1", "collector=\"Serial\"");
            assertThat(running.stderr()).contains("JAVA_TOOL_OPTIONS: -XX:+UseSerialGC").doesNotContain(token);
        }
    }
}
