package command;

import static command.Holders.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Needs;
import harness.Program;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** A JVM that the library does not fit is told apart before it is contacted. {@code OldGlibcTest} has one more. */
class FitTest {
    private static final int ELF_MACHINE_OFFSET = 18;

    @Test
    void aJvmOnMusl() throws IOException {
        try (Running jvm = standIn("musl-gcc", 62)) {
            assertRefused(Heapmon.command("attach", jvm.pid()), "runs on musl", "needs glibc", "heapmon heap " + jvm.pid());
            jvm.finish().succeeded();
        }
    }

    /** As under an emulator, the program is for this CPU and only the JVM's library for the other. */
    @Test
    void aJvmForArm64() throws IOException {
        try (Running jvm = standIn("cc", 183)) {
            assertRefused(Heapmon.command("attach", jvm.pid()), "is for aarch64", "agent for x86_64", "linux-aarch64");
            jvm.finish().succeeded();
        }
    }

    @Test
    void runSaysSoBeforeItStartsOne() {
        Path musl = compile("musl-gcc");
        assertRefused(Heapmon.command("run", "--", "java", "-version").env("PATH", musl), musl + "/java runs on musl", "needs glibc");
        Path arm64 = compile("aarch64-linux-gnu-gcc").resolve("java");
        assertRefused(Heapmon.command("run", "--", arm64, "-version"), "is for aarch64", "linux-aarch64");
    }

    /** Returns the folder of a stand-in for {@code java}. */
    private static Path compile(String compiler) {
        Path folder = Build.newFolder();
        Path source = Path.of("src/test/resources/stand_in.c").toAbsolutePath();
        new Program(Needs.program(compiler), "-o", "java", source).in(folder).run().succeeded();
        return folder;
    }

    private static Running standIn(String compiler, int elfMachine) throws IOException {
        Path folder = compile(compiler);
        byte[] library = Files.readAllBytes(folder.resolve("java"));
        library[ELF_MACHINE_OFFSET] = (byte) elfMachine;
        Files.write(folder.resolve("libjvm.so"), library);
        return Holders.start(new Program(folder.resolve("java")).in(folder));
    }

    @Test
    void jdk8IsToldWhatWorksThereAndItDoes() {
        String home = System.getenv("HEAPMON_TEST_JDK8");
        Needs.that(home != null, "a JDK 8 in HEAPMON_TEST_JDK8");
        Path classes = Build.newFolder();
        Path source = Path.of("src/test/java/command/Holder.java").toAbsolutePath();
        new Program(Jdk.all().get(0).tool("javac"), "--release", 8, "-d", classes, source).run().succeeded();
        Path java = Path.of(home, "bin/java");

        try (Running jvm = Holders.start(new Program(java, "-cp", classes, Holder.class.getName()))) {
            assertRefused(Heapmon.command("attach", jvm.pid()), "Java 11", "heapmon heap " + jvm.pid(), "heapmon native " + jvm.pid());
            assertThat(Heapmon.text("native", jvm.pid())).contains("Java heap");
        }
        Result run = Heapmon.command("run", "--", java, "-cp", classes, Holder.class.getName()).run().succeeded();
        assertThat(run.stdout()).isEqualTo("READY\n");
        assertThat(run.stderr()).contains("HotSpot 11", "heapmon heap PID");
    }
}
