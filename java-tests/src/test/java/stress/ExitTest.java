package stress;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Result;
import harness.Running;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.stress.Exits;
import workloads.stress.FullHeap;
import workloads.stress.Obedient;

/** However the JVM ends, and whatever its other threads are doing, it ends, and its files are whole. */
class ExitTest {
    @RegisterExtension
    static final Counts COUNTS = new Counts();

    enum Way {
        RETURN(0),
        EXIT(Exits.STATUS),
        HALT(Exits.STATUS),
        SIGTERM(128 + 15);

        final int status;

        Way(int status) {
            this.status = status;
        }
    }

    static List<Arguments> exits() {
        Random random = new Random(1);
        List<Arguments> exits = new ArrayList<>();
        for (Way way : Way.values()) {
            for (Setup setup : Setup.matrix(2 * way.ordinal(), 2)) {
                exits.add(Arguments.of(setup, way, random.nextInt(300), random.nextBoolean()));
                if (Build.LONG) {
                    Setup other = setup.withNative(!setup.tracksNative);
                    exits.add(Arguments.of(other, way, random.nextInt(300), random.nextBoolean()));
                }
            }
        }
        return exits;
    }

    @ParameterizedTest
    @MethodSource("exits")
    void endsWhileDaemonThreadsAllocateAndDump(Setup setup, Way way, int millis, boolean collectAtExit) {
        Jvm java = setup.jvm("file=exit.pb.gz,gc=" + collectAtExit);
        try (Running jvm = java.main(Exits.class, way, millis).start()) {
            if (way == Way.SIGTERM) {
                jvm.awaitLine("READY");
                jvm.signal("TERM");
            }
            Result run = Host.unharmed(jvm.finish(), way.status);
            assertLastProfileIsComplete(run);
        }
        COUNTS.add("exits by " + way, 1);
    }

    static List<Jdk> jdks() {
        return Setup.jdks(1);
    }

    /** The JVM then tells no agent of its end. */
    @ParameterizedTest
    @MethodSource("jdks")
    void endsAtAnOutOfMemoryError(Jdk jdk) {
        Jvm java = Jvm.on(jdk).agent("file=exit.pb.gz").flags("-Xmx128m", "-XX:+ExitOnOutOfMemoryError");
        Result run = Host.tidy(java.main(Exits.class, "OOM", 100).run().exitedWith(3));

        assertThat(Host.samples(run.file("exit.pb.gz"))).isPositive().isGreaterThanOrEqualTo((long) run.figure("SAMPLES"));
        COUNTS.add("exits by ExitOnOutOfMemoryError", 1);
    }

    /**
     * It has every sample from before the exit began. A dump can race with it, and then also has the one sample that
     * each thread was taking as sampling stopped.
     */
    private static void assertLastProfileIsComplete(Result run) {
        assertThat(Host.samples(run.file("exit.pb.gz"))).isPositive()
                .isGreaterThanOrEqualTo((long) run.figure("SAMPLES"))
                .isGreaterThanOrEqualTo(Host.samples(run.file("dump.pb.gz")) - Exits.THREADS);
    }

    static List<Setup> concurrentCollectors() {
        return Setup.matrix(0, 1, setup -> setup.collector == Collector.ZGC || setup.collector == Collector.SHENANDOAH);
    }

    /** Under these collectors the agent allocates too, to learn when a cycle has ended. */
    @ParameterizedTest
    @MethodSource("concurrentCollectors")
    void outlivesAFullHeapAndEndsWithOne(Setup setup) {
        // With or without an agent, Shenandoah collects for minutes before it refuses a small array.
        int leastLength = setup.collector == Collector.ZGC ? 1 : 4096;
        Result run = setup.jvm("interval=64k,file=exit.pb.gz").flags("-Xmx64m").main(FullHeap.class, leastLength).run();

        assertThat(Host.tidy(run.succeeded()).stdout()).contains("RECOVERED");
        assertThat(Host.samples(run.file("exit.pb.gz"))).isPositive();
        COUNTS.add("exits with a full heap", 1);
    }

    /** With no agent too, a daemon thread under Shenandoah can then run out of a heap that is all garbage. */
    @ParameterizedTest
    @EnumSource(names = {"RETURN", "EXIT"})
    void anErrorAfterTheShutdownHooksIsNotReported(Way way) throws IOException {
        Jvm java = Jvm.on(Jdk.newest()).collector(Collector.SERIAL).flags("-Xmx64m", "-agentpath:" + NativeLibrary.of("slow_death"));
        try (Running jvm = java.agent("").scenario(ExitTest.class, "failOnceDying", way).start()) {
            jvm.awaitLine("DYING");
            Files.createFile(jvm.folder().resolve("dying"));
            jvm.awaitLine("FAILED");
            assertThat(Host.names(Host.unharmed(jvm.finish(), way.status).folder())).containsExactly("dying");
        }
    }

    static void failOnceDying(String way) {
        Thread daemon = new Thread(() -> {
            for (File signal = new File("dying"); !signal.exists(); ) {
                Thread.yield();
            }
            askForTooMuch();
        });
        daemon.setDaemon(true);
        daemon.start();
        if (way.equals("EXIT")) {
            System.exit(Exits.STATUS);
        }
    }

    @Test
    void anErrorInAShutdownHookIsReported() {
        Result run = Jvm.on(Jdk.newest()).flags("-Xmx64m").agent("").scenario(ExitTest.class, "failInAHook").run().succeeded();
        assertThat(run.stderr()).contains("heapmon: OutOfMemoryError", "ExitTest.askForTooMuch");
    }

    static void failInAHook() {
        Runtime.getRuntime().addShutdownHook(new Thread(ExitTest::askForTooMuch));
    }

    private static void askForTooMuch() {
        try {
            System.out.println(new long[1 << 30].length);
        } catch (OutOfMemoryError expected) {
            System.out.println("FAILED");
        }
    }

    @Test
    void aDiskThatHangsDoesNotKeepTheJvmFromEnding() {
        Result run = Jvm.on(Jdk.newest()).agent("file=exit.pb.gz").main(Obedient.class)
                .env("LD_PRELOAD", NativeLibrary.of("hung_disk")).run().succeeded();

        assertThat(run.stderr()).contains("the JVM exits without its last profile: it has not finished after 30 s");
        assertThat(run.file("exit.pb.gz")).doesNotExist();
        COUNTS.add("exits with a disk that hangs", 1);
    }

    @Test
    @Tag("long")
    void norDoesItIfStderrIsOnThatDisk() {
        Result run = Jvm.on(Jdk.newest()).agent("file=exit.pb.gz").main(Obedient.class)
                .env("LD_PRELOAD", NativeLibrary.of("hung_disk")).env("HUNG_STDERR", "1").run().succeeded();

        assertThat(run.stderr()).isEmpty();
    }

    @Test
    @Tag("long")
    void aReportThatHangsKeepsNeitherAnErrorFromTheProgramNorTheJvmFromEnding() {
        try (Running jvm = Jvm.on(Jdk.newest()).agent("native=summary").flags("-Xmx64m").main(Obedient.class)
                .env("LD_PRELOAD", NativeLibrary.of("hung_smaps")).start()) {
            jvm.awaitLine("READY");
            try (Running dump = Heapmon.command("dump", jvm.pid(), "-o", "hung.pb.gz").start()) {
                jvm.awaitLine("HUNG");
                assertThat(dump.isAlive()).isTrue();
                jvm.send("oom");
                jvm.awaitLine("DONE");
            }
            assertThat(jvm.finish().succeeded().stderr())
                    .contains("there is no profile of this OutOfMemoryError: it has not finished after 30 s");
        }
    }
}
