package stress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import harness.Build;
import harness.Heapmon;
import harness.JavaAgent;
import harness.Jdk;
import harness.Jvm;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.stress.EarlyStart;
import workloads.stress.Meddling;
import workloads.stress.Obedient;

/** Starts, stops, changes, attaches and queries, all at once. */
class ControlTest {
    @RegisterExtension
    static final Counts COUNTS = new Counts();

    private static final List<List<String>> VERBS = List.of(
            List.of("attach", "--interval", "16k"),
            List.of("attach"),
            List.of("set", "--interval", "64k"),
            List.of("set", "--native", "off"),
            List.of("set", "--native", "detail"),
            List.of("stop"),
            List.of("stats"),
            List.of("top", "--gc"));
    /** What a command may be told because another got there first. */
    private static final String REFUSALS = "(?s).*(already sampling|is not sampling|sampling is (on|off)).*";
    /** The JDK has a few of its own. */
    private static final int MOST_WEAK_REFERENCES_AT_REST = 20;

    static List<Setup> setups() {
        return Setup.matrix(14, 2);
    }

    static List<Jdk> jdks() {
        return Setup.jdks(1);
    }

    @ParameterizedTest
    @MethodSource("setups")
    void everythingAtOnce(Setup setup) {
        Random random = new Random(setup.toString().hashCode());
        try (Running jvm = setup.jvm("paused").main(Meddling.class, Build.LONG ? 1000 : 300).start()) {
            jvm.awaitLine("READY");
            for (int round = 0; round < (Build.LONG ? 4 : 2); round++) {
                List<List<String>> verbs = new ArrayList<>(VERBS);
                Collections.shuffle(verbs, random);
                assertThat(atOnce(jvm, verbs)).allMatch(run -> run.status() == 0 || run.stderr().matches(REFUSALS));
                COUNTS.add("commands among them", verbs.size());
            }
            jvm.send("");
            COUNTS.add("API calls from 8 threads at once", Long.parseLong(jvm.awaitLine("CALLS")));
            assertThat(Host.jniReferences(jvm)[1]).as("weak references after the stop")
                    .isLessThan(MOST_WEAK_REFERENCES_AT_REST);

            Result run = Host.unharmed(jvm.finish(), 0);
            // 256 samples are expected, so this is six standard deviations and JDK 11's bias.
            assertThat(Host.allocations(run.file("exit.pb.gz")).bytesUnder("afterwards"))
                    .isCloseTo(Obedient.BYTES, withinPercentage(50));
        }
        COUNTS.add("JVMs controlled from many threads", 1);
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void failedAttachesAreFollowedByGoodOnesAtOnce(Jdk jdk) {
        try (Running jvm = Jvm.on(jdk).main(Obedient.class).start()) {
            jvm.awaitLine("READY");
            assertThat(Host.jcmdLoad(jdk, jvm, Build.AGENT, "intreval:64k")).contains("return code: -1");
            assertThat(Host.jcmdLoad(jdk, jvm, Build.AGENT, "file:missing/app.pb.gz")).contains("return code: -1");
            assertThat(Host.complaints(jvm.stderr())).hasSize(2);

            List<Result> attaches = atOnce(jvm, Collections.nCopies(4, List.of("attach", "--interval", "64k")));
            assertThat(attaches).allMatch(run -> run.status() == 0 || run.stderr().matches(REFUSALS))
                    .filteredOn(run -> run.status() == 0).hasSize(1);
            Host.order(jvm, "thread");
            assertThat(Host.allocations(jvm.pid()).bytesUnder("work")).isPositive();
            Host.tidy(jvm.finish().succeeded());
        }
        COUNTS.add("failed attaches before a good one", 2);
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void firstAttachesAtOnceLoadOneAgent(Jdk jdk) {
        try (Running jvm = Jvm.on(jdk).main(Obedient.class).start()) {
            jvm.awaitLine("READY");
            assertThat(atOnce(jvm, Collections.nCopies(4, List.of("attach"))))
                    .allMatch(run -> run.status() == 0 || run.stderr().matches(REFUSALS))
                    .anyMatch(run -> run.status() == 0);
            assertThat(threadNames(jvm)).containsOnlyOnce("heapmon", "heapmon-channel");
            Host.unharmed(jvm.finish(), 0);
        }
        COUNTS.add("first attaches at once", 4);
    }

    @Test
    void aJavaAgentCanStartSamplingBeforeTheAgentHearsThatTheJvmRuns() {
        Jvm java = Jvm.on(Jdk.newest()).flags(JavaAgent.flag(EarlyStart.class) + "=every=1s,file=app.pb.gz")
                .agent("paused");
        try (Running jvm = java.main(Obedient.class).start()) {
            jvm.awaitLine("READY");
            jvm.await("a profile", () -> Files.exists(jvm.folder().resolve("app.pb.gz")));
            assertThat(threadNames(jvm)).containsOnlyOnce("heapmon", "heapmon-files");
            Host.unharmed(jvm.finish(), 0);
        }
    }

    private static List<Result> atOnce(Running jvm, List<List<String>> verbs) {
        List<Running> commands = verbs.stream().map(verb -> Heapmon.command(verb, jvm.pid()).start())
                .collect(Collectors.toList());
        try {
            return commands.stream().map(Running::finish).collect(Collectors.toList());
        } finally {
            commands.forEach(Running::close);
        }
    }

    private static List<String> threadNames(Running jvm) {
        Path tasks = Path.of("/proc/" + jvm.pid() + "/task");
        List<String> names = new ArrayList<>();
        for (String task : Host.names(tasks)) {
            try {
                names.add(Files.readString(tasks.resolve(task).resolve("comm")).trim());
            } catch (IOException ended) {
                // The JVM ends idle compiler threads.
            }
        }
        return names;
    }
}
