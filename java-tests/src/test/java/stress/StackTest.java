package stress;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Result;
import java.util.List;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.stress.StackEdges;

/** The agent runs on the program's stacks, however deep they are and however little is left of them. */
class StackTest {
    @RegisterExtension
    static final Counts COUNTS = new Counts();

    static List<Setup> setups() {
        return Setup.matrix(12, 2);
    }

    @ParameterizedTest
    @MethodSource("setups")
    void samplesDeepStacksAndAtTheEdgeOfAnOverflow(Setup setup) {
        // Epsilon ends the JVM at its first OutOfMemoryError.
        List<String> extras = List.of(setup.tracksNative ? "native" : "", setup.collects() ? "oom" : "");
        // Each of many overflows would otherwise allocate a long stack trace.
        Result run = setup.jvm("depth=20000,stacks=verify,file=exit.pb.gz").flags("-XX:MaxJavaStackTraceDepth=8")
                .main(StackEdges.class, extras).run();

        assertThat(Host.tidy(run.succeeded()).stderr()).doesNotContain("internal error");
        assertThat(Host.allocations(run.file("deep.pb.gz")).at("allocate", "byte[]")).isNotEmpty()
                .allMatch(site -> site.frames.stream().filter(frame -> frame.contains(".descend")).count() == StackEdges.DEPTH);
        assertThat(Host.allocations(run.file("edge.pb.gz")).under("atEdge")).isNotEmpty();
        assertThat(Host.stats(run.file("exit.pb.gz")).getAsJsonObject("stacks").get("mismatches").getAsLong()).isZero();
        COUNTS.add("JVMs with a stack 10,000 deep", 1);
        COUNTS.add("samples and calls at the edge of an overflow", run.figure("EDGES"));
    }
}
