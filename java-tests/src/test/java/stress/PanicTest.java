package stress;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.stress.Obedient;
import workloads.stress.Panics;

/** A panic anywhere in the agent stops sampling, says why, and leaves the program running. */
class PanicTest {
    @RegisterExtension
    static final Counts COUNTS = new Counts();

    private static final String OPTIONS = "interval=64k,native=summary,file=app.pb.gz,every=1s";

    static Stream<Arguments> whileRunning() {
        return onJdks("vm-init", "thread-start", "allocation", "pause-end", "resource-exhausted", "oom", "worker",
                "upkeep", "job", "periodic", "api", "connect", "dump", "report");
    }

    static Stream<Arguments> outOfReach() {
        return onJdks("load", "channel", "files", "vm-death", "exit");
    }

    static List<Jdk> jdks() {
        return Setup.jdks(0);
    }

    private static Stream<Arguments> onJdks(String... places) {
        return IntStream.range(0, places.length).boxed()
                .flatMap(turn -> Setup.jdks(turn).stream().map(jdk -> Arguments.of(jdk, places[turn])));
    }

    @ParameterizedTest
    @MethodSource("whileRunning")
    void samplingStopsWithAReason(Jdk jdk, String place) {
        try (Running jvm = panicking(jdk, place, Panics.class).start()) {
            Host.order(jvm, "thread", "gc", "oom");
            if (place.equals("job")) {
                Heapmon.command("set", jvm.pid(), "--interval", "8k").run().exitedWith(1);
            }
            jvm.await("the panic", () -> jvm.stderr().contains(reason(place)));
            JsonObject stats = Host.stats(jvm.pid());
            Host.order(jvm, "thread", "gc");

            assertThat(stats.get("state").getAsString()).isEqualTo("stopped");
            assertThat(stats.get("stop_reason").getAsString()).startsWith(reason(place));
            // A sample that was under way may have come in since.
            assertThat(Host.samples(jvm.pid())).isLessThanOrEqualTo(stats.get("samples").getAsLong() + 1);
            Host.tidy(saidSoOnce(jvm.finish().succeeded(), place));
        }
    }

    /** Where the agent cannot be asked afterwards. */
    @ParameterizedTest
    @MethodSource("outOfReach")
    void theProgramRunsToItsEnd(Jdk jdk, String place) throws IOException {
        try (Running jvm = panicking(jdk, place, Obedient.class).start()) {
            Host.order(jvm, "work");
            if (place.equals("channel") || place.equals("files")) {
                Heapmon.command("stop", jvm.pid()).run();
            }
            Host.order(jvm, "work", "gc");
            saidSoOnce(jvm.finish().succeeded(), place);
            Files.deleteIfExists(Host.socket(jvm.pid()));
        }
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void anAttachFails(Jdk jdk) {
        try (Running jvm = Jvm.on(jdk).main(Obedient.class).env("HEAPMON_PANIC_IN", "attach").start()) {
            jvm.awaitLine("READY");
            assertThat(Host.jcmdLoad(jdk, jvm, Build.faultyAgent(), "interval:64k")).contains("return code: -1");
            Host.order(jvm, "work", "gc");
            saidSoOnce(jvm.finish().succeeded(), "attach");
        }
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void theJvmStillExitsOnOutOfMemoryError(Jdk jdk) throws IOException {
        Jvm java = Jvm.on(jdk).faultyAgent(OPTIONS).flags("-Xmx64m", "-XX:+ExitOnOutOfMemoryError");
        try (Running jvm = java.main(Obedient.class).env("HEAPMON_PANIC_IN", "oom-announcement").start()) {
            jvm.send("oom");
            saidSoOnce(jvm.finish().exitedWith(3), "oom-announcement");
            Files.deleteIfExists(Host.socket(jvm.pid()));
        }
    }

    private static Program panicking(Jdk jdk, String place, Class<?> main) {
        return Jvm.on(jdk).faultyAgent(OPTIONS).flags("-Xmx64m", "-XX:TieredStopAtLevel=1").main(main)
                .env("HEAPMON_PANIC_IN", place);
    }

    private static String reason(String place) {
        return "an internal error in " + place + " (";
    }

    private static Result saidSoOnce(Result run, String place) {
        assertThat(run.stderr()).containsOnlyOnce("heapmon: sampling stopped after " + reason(place));
        COUNTS.add("panics survived", 1);
        return run;
    }
}
