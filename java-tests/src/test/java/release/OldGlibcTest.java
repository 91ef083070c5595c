package release;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.KnownSites;
import workloads.NativeLeak;

/** The released library on glibc 2.17, as in RHEL 7. The JDKs are conda-forge's, which are built for it. */
@Tag("long")
class OldGlibcTest {
    @TempDir
    Path home;

    static Stream<Jdk> jdks() {
        return Build.LONG ? Jdk.all().stream() : Stream.of(Jdk.all().get(0));
    }

    /** At these intervals, 10% is over six standard deviations. */
    @ParameterizedTest
    @MethodSource("jdks")
    void itSamplesTheHeapAndMalloc(Jdk jdk) throws IOException {
        String options = "=interval=64k,native=detail,native-interval=64k,file=p.pb.gz";
        Jvm java = Jvm.on(jdk).flags("-Xmx512m", "-agentpath:" + Archive.unpack(home).library() + options);
        Result run = onOldGlibc(jdk, java.scenario(OldGlibcTest.class, "allocateAndLeak")).run().succeeded();

        Report heap = Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc");
        Report malloc = Heapmon.report("top", run.file("p.pb.gz"), "--view", "native");
        for (String method : List.of("site1k", "site16k", "site2m", "leakBuffer", "leakDeflater")) {
            assertThat((method.startsWith("site") ? heap : malloc).bytesUnder(method))
                    .as(method).isCloseTo(run.truths().get(method).bytes, withinPercentage(10));
        }
        assertThat(malloc.under("leakDeflater")).flatMap(site -> site.frames).anyMatch(frame -> frame.startsWith("deflateInit2_"));
        assertThat(run.stderr()).isEmpty();
    }

    static void allocateAndLeak() throws IOException {
        assertThat(Files.readString(Path.of("/proc/self/maps"))).contains("/libc-2.17.so").doesNotContain("/libc.so.6");
        KnownSites.main(new String[] {"256"});
        NativeLeak.main(new String[0]);
    }

    @Test
    void theReleasedCommandAttachesWhereOneBuiltHereSaysWhyNot() throws IOException {
        Archive archive = Archive.unpack(home);
        Path builtHere = Build.COMMAND.getParent().resolveSibling("debug/heapmon");
        Needs.that(Files.exists(builtHere), builtHere + ", from `cargo build`");
        Jdk jdk = Jdk.all().get(0);
        try (Running jvm = onOldGlibc(jdk, Jvm.on(jdk).scenario(OldGlibcTest.class, "idle")).start()) {
            jvm.awaitLine("READY");
            assertThat(new Program(builtHere, "attach", jvm.pid()).run().exitedWith(1).stderr())
                    .contains("a glibc older than 2.", "release archive");
            assertThat(Path.of("/tmp/.java_pid" + jvm.pid())).as("it was not contacted").doesNotExist();

            assertThat(new Program(builtHere, "run", "--", home.resolve("bin/java"), "-version").run().exitedWith(1).stderr())
                    .contains("a glibc older than 2.");

            assertThat(archive.heapmon("attach", jvm.pid()).run().succeeded().stderr()).contains("is sampling");
            assertThat(archive.heapmon("ps").run().succeeded().stdout())
                    .containsPattern(jvm.pid() + " +" + System.getProperty("user.name") + " .* loaded ");
            jvm.finish().succeeded();
        }
    }

    static void idle() throws IOException {
        System.out.println("READY");
        System.in.read();
    }

    /** The launcher finds its JDK by its own path, so the old loader cannot be run in front of it. */
    private Program onOldGlibc(Jdk jdk, Program program) throws IOException {
        String glibc = System.getenv("HEAPMON_TEST_OLD_GLIBC");
        Needs.that(glibc != null, "HEAPMON_TEST_OLD_GLIBC, a folder with the libraries of glibc 2.17");
        Path java = Files.copy(jdk.tool("java"), Files.createDirectory(home.resolve("bin")).resolve("java"));
        for (String folder : List.of("lib", "conf")) {
            Files.createSymbolicLink(home.resolve(folder), jdk.home().resolve(folder));
        }
        new Program(Needs.program("patchelf"), "--set-interpreter", glibc + "/ld-linux-x86-64.so.2", java).run().succeeded();
        List<String> arguments = program.words().subList(1, program.words().size());
        return new Program(java, arguments).env("LD_LIBRARY_PATH", glibc + ":" + jdk.home().getParent());
    }
}
