package release;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Result;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each way to get heapmon, away from the checkout. */
@Tag("long")
class InstallTest {
    private static final int ELF_MACHINE_OFFSET = 18;
    private static final byte X86_64 = 62;
    private static final byte AARCH64 = (byte) 183;

    @TempDir
    Path home;

    @Test
    void theArchiveFindsTheExamplesLeak() {
        Archive archive = Archive.unpack(home);
        assertFindsTheLeak(archive.folder.resolve("heapmon"), archive.folder.resolve("example/Shop.java"));
    }

    /** It builds what is committed. */
    @Test
    void soDoesCargoInstallFromAGitUrl() {
        Path checkout = Path.of("..").toAbsolutePath().normalize();
        new Program(Needs.program("cargo"), "install", "--locked", "--git", "file://" + checkout, "--root", home)
                .in(home).patience(Duration.ofMinutes(40)).run().succeeded();
        assertFindsTheLeak(home.resolve("bin/heapmon"), checkout.resolve("java-tests/src/main/java/example/Shop.java"));
    }

    private void assertFindsTheLeak(Path heapmon, Path example) {
        List<String> onlyJava = List.of("env", "-i", "HOME=" + home, "PATH=" + Jdk.newest().home().resolve("bin"));
        Result run = new Program(onlyJava, heapmon, "run", "--gc", "-o", "shop.pb.gz", "--", "java", example).in(home).run();
        assertThat(run.succeeded().stderr().lines().filter(line -> line.startsWith("growing")))
                .singleElement().asString().contains("example.Listener.<init>");
    }

    @Test
    void theAdaptersAreBuiltWithNoCheckout() throws IOException {
        Path folder = Archive.unpack(home).folder;
        new Program(Needs.program("mvn"), "--batch-mode", "-f", "adapters", "package").in(folder)
                .env("PATH", folder + ":" + System.getenv("PATH")).patience(Duration.ofMinutes(10)).run().succeeded();
        try (ZipFile jar = new ZipFile(folder.resolve("adapters/target/heapmon-adapters.jar").toFile())) {
            assertThat(jar.getEntry("dev/heapmon/jmh/HeapmonProfiler.class")).isNotNull();
            assertThat(library(jar, "aarch64")[ELF_MACHINE_OFFSET]).isEqualTo(AARCH64);
        }
    }

    @Test
    void theJarCarriesBothLibrariesAndTheCommandCarriesTheArchivesFiles() throws IOException {
        Archive archive = Archive.unpack(home);
        assertWhole(archive, "x86_64", List.of());
    }

    @Test
    void theSameHoldsForArm64() throws IOException {
        Archive archive = Archive.unpack("HEAPMON_TEST_ARM64_ARCHIVE", home);
        assertWhole(archive, "aarch64", List.of(Needs.program("qemu-aarch64-static")));
    }

    private void assertWhole(Archive archive, String cpu, List<Path> emulator) throws IOException {
        try (ZipFile jar = new ZipFile(archive.folder.resolve("heapmon.jar").toFile())) {
            assertThat(library(jar, "x86_64")[ELF_MACHINE_OFFSET]).isEqualTo(X86_64);
            assertThat(library(jar, "aarch64")[ELF_MACHINE_OFFSET]).isEqualTo(AARCH64);
            assertThat(archive.library()).hasBinaryContent(library(jar, cpu));
        }
        for (String part : List.of("agent", "jar")) {
            Program path = new Program(emulator, archive.heapmon("path", part).words()).env("XDG_CACHE_HOME", home);
            Path carried = Path.of(path.run().succeeded().stdout().trim());
            assertThat(carried).hasSameBinaryContentAs(archive.folder.resolve(carried.getFileName()));
        }
    }

    private static byte[] library(ZipFile jar, String cpu) throws IOException {
        return jar.getInputStream(jar.getEntry("META-INF/native/linux-" + cpu + "/libheapmon.so")).readAllBytes();
    }

    @Test
    void theCommandRunsWhereThereIsNoLibraryAtAll() {
        List<Object> unshare = List.of(Needs.program("unshare"), "--map-root-user");
        Needs.that(new Program(unshare, "true").run().status() == 0, "namespaces of its own");
        Program alone = new Program(unshare, "--root", Archive.unpack(home).folder, "/heapmon", "--version");
        assertThat(alone.run().succeeded().stdout()).startsWith("heapmon ");
    }

    /** The exception passes through the hook, whose frame must understand the program's unwinder. */
    @Test
    void aFailedOperatorNewStillThrows() throws IOException {
        Archive archive = Archive.unpack(home);
        Path library = home.resolve("libbad_alloc.so");
        Path source = Path.of("src/test/resources/bad_alloc.cpp").toAbsolutePath();
        new Program(Needs.program("g++"), "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, source).run().succeeded();
        Jvm java = Jvm.on(Jdk.newest()).flags("-agentpath:" + archive.library() + "=native=detail,native-interval=64k,file=p.pb.gz");

        Result run = java.scenario(InstallTest.class, "failToAllocate", library).env("LD_PRELOAD", library).run().succeeded();
        String hooked = archive.heapmon("top", run.file("p.pb.gz"), "--view", "native").run().succeeded().stdout();
        assertThat(hooked).contains("recoversFromBadAlloc");
    }

    @SuppressWarnings("restricted")
    static void failToAllocate(String library) {
        System.load(library);
        assertThat(recoversFromBadAlloc()).isTrue();
    }

    private static native boolean recoversFromBadAlloc();
}
