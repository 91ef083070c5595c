package stress;

import static org.assertj.core.api.Assertions.assertThat;

import harness.AsyncProfiler;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.stress.Obedient;
import workloads.stress.SlowLibrary;

/** The agent shares the JVM with other profilers, with copies of itself and with whatever else the program loads. */
class NeighboursTest {
    @RegisterExtension
    static final Counts COUNTS = new Counts();

    private static final String OPTIONS = "interval=64k,native=detail,file=app.pb.gz";

    static List<Jdk> jdks() {
        return Setup.jdks(2);
    }

    static List<Jdk> otherJdks() {
        return Setup.jdks(3);
    }

    static List<Setup> setups() {
        return Setup.matrix(16, 1, Setup::collects);
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void asyncProfilerBeforeKeepsTheSamplerUntilItLetsGo(Jdk jdk) {
        Jvm java = Jvm.besideAsyncProfiler(jdk).flags(AsyncProfiler.flag("start,alloc=64k")).agent("paused," + OPTIONS);
        try (Running jvm = java.main(Obedient.class).start()) {
            Host.order(jvm, "work");
            assertThat(Heapmon.command("attach", jvm.pid()).run().exitedWith(1).stderr())
                    .contains("another profiler holds the JVM's allocation sampler");
            Host.jcmdLoad(jdk, jvm, AsyncProfiler.LIBRARY, "stop,collapsed,file=async.txt");
            assertThat(jvm.folder().resolve("async.txt")).content().contains("Obedient.work");

            Heapmon.text("attach", jvm.pid());
            Host.order(jvm, "thread");
            sawTheWork(Host.unharmed(jvm.finish(), 0));
        }
        COUNTS.add("JVMs with async-profiler loaded before", 1);
    }

    @ParameterizedTest
    @MethodSource("otherJdks")
    void asyncProfilerAfterRunsAlongsideAndGetsTheSamplerAtAStop(Jdk jdk) {
        Jvm java = Jvm.besideAsyncProfiler(jdk).agent(OPTIONS)
                .flags(AsyncProfiler.flag("start,event=itimer,interval=1ms,nativemem=1,file=async.jfr"));
        try (Running jvm = java.main(Obedient.class).start()) {
            Host.order(jvm, "work", "gc");
            Heapmon.text("stop", jvm.pid());
            Host.jcmdLoad(jdk, jvm, AsyncProfiler.LIBRARY, "stop");
            Host.jcmdLoad(jdk, jvm, AsyncProfiler.LIBRARY, "start,alloc=64k,collapsed,file=async.txt");
            Host.order(jvm, "thread");

            Result run = sawTheWork(Host.unharmed(jvm.finish(), 0));
            assertThat(run.file("async.jfr")).isNotEmptyFile();
            assertThat(run.file("async.txt")).content().contains("Obedient.work");
        }
        COUNTS.add("JVMs with async-profiler loaded after", 1);
    }

    @ParameterizedTest
    @MethodSource("setups")
    void flightRecorderRunsAlongside(Setup setup) throws IOException {
        Jvm java = setup.jvm("interval=64k,file=app.pb.gz")
                .flags("-XX:StartFlightRecording=settings=profile,filename=app.jfr");
        try (Running jvm = java.main(Obedient.class).start()) {
            Host.order(jvm, "work", "gc", "thread");
            Result run = sawTheWork(Host.unharmed(jvm.finish(), 0));
            assertThat(RecordingFile.readAllEvents(run.file("app.jfr")))
                    .anyMatch(event -> event.getEventType().getName().startsWith("jdk.ObjectAllocation"));
        }
        COUNTS.add("JVMs with JFR running", 1);
    }

    @ParameterizedTest
    @MethodSource("otherJdks")
    void theFirstOfSeveralCopiesStaysInCharge(Jdk jdk) throws IOException {
        Path copy = Files.copy(Build.AGENT, Build.newFolder().resolve("libheapmon.so"));
        Jvm java = Jvm.on(jdk).agent(OPTIONS).agent("file=twice.pb.gz")
                .flags("-agentpath:" + copy + "=file=copy.pb.gz");
        try (Running jvm = java.main(Obedient.class).start()) {
            Host.order(jvm, "work");
            assertThat(Host.jcmdLoad(jdk, jvm, copy, "file:attached.pb.gz")).contains("return code: -1");
            assertThat(Host.samples(jvm.pid())).isPositive();

            Result run = sawTheWork(jvm.finish().succeeded());
            assertThat(Host.names(run.folder())).containsExactly("app.pb.gz");
            assertThat(run.stderr()).contains("the agent is given twice", "another copy of heapmon is loaded");
        } finally {
            Files.delete(copy);
        }
        COUNTS.add("JVMs with the agent twice and from two paths", 1);
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void javaToolOptionsReachChildJvmsHoweverTheyAreLaunched(Jdk jdk) {
        String agent =
                "-agentpath:" + Build.AGENT + "=interval=64k,native=detail,native-interval=16k,file=app-%p.pb.gz";
        for (String mechanism : List.of("FORK", "VFORK")) {
            Jvm java = Jvm.on(jdk).flags("-Djdk.lang.Process.launchMechanism=" + mechanism);
            try (Running jvm = java.main(Obedient.class).env("JAVA_TOOL_OPTIONS", agent).start()) {
                Host.order(jvm, "work", "run true", "run " + jdk.tool("java") + " -version");
                Result run = Host.unharmed(jvm.finish(), 0);

                assertThat(run.figure("STATUS")).isZero();
                assertThat(Host.names(run.folder())).hasSize(2);
                assertThat(Host.allocations(run.file("app-" + run.pid() + ".pb.gz")).bytesUnder("work")).isPositive();
            }
            COUNTS.add("JVMs with the agent in JAVA_TOOL_OPTIONS", 2);
        }
    }

    @Test
    void aSocketThatNeverAcceptsDoesNotHoldUpTheStart() throws IOException {
        Jvm java = Jvm.on(Jdk.newest()).flags("-agentpath:" + NativeLibrary.of("deaf_socket")).agent(OPTIONS);
        try (Running jvm = java.main(Obedient.class).start()) {
            Host.order(jvm, "work");
            Result run = jvm.finish().succeeded();
            assertThat(Files.deleteIfExists(Host.socket(run.pid()))).as("the socket was left alone").isTrue();
            sawTheWork(run);
        }
    }

    @Test
    void aPauseDoesNotWaitForALibraryThatIsBeingLoaded() {
        Jvm java = Jvm.on(Jdk.all().get(0)).agent("interval=64k").flags("-Xint", "-XX:+UseSerialGC", "-Xmn32m");
        Host.unharmed(java.main(SlowLibrary.class, NativeLibrary.of("slow_library")).run(), 0);
    }

    private static Result sawTheWork(Result run) {
        assertThat(Host.allocations(run.file("app.pb.gz")).bytesUnder("work")).isPositive();
        return Host.tidy(run);
    }
}
