package stress;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.JavaAgent;
import harness.Result;
import java.util.List;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.stacks.Redefinition;
import workloads.stress.ChangingClasses;

/** Samples name methods whose classes are gone or changed by the time that they are read. */
class ClassesTest {
    @RegisterExtension
    static final Counts COUNTS = new Counts();

    private static final int ROUNDS = Build.LONG ? 20 : 10;

    static List<Setup> setups() {
        return Setup.matrix(8, 2);
    }

    @ParameterizedTest
    @MethodSource("setups")
    void classesAreUnloadedAndRedefinedDuringDumps(Setup setup) {
        // Without native tracking this covers the other way to capture a stack.
        String stacks = setup.tracksNative ? "auto" : "jvmti";
        Result run = Host.unharmed(setup.jvm("interval=32k,file=exit.pb.gz,stacks=" + stacks)
                .flags(JavaAgent.flag(Redefinition.class)).main(ChangingClasses.class, ROUNDS).run(), 0);

        assertThat(run.figure("DUMPS")).isPositive();
        if (setup.collects() && !(setup.collector == Collector.ZGC && setup.jdk.feature() == 11)) {
            assertThat(run.figure("UNLOADED")).as("the agent keeps no class alive").isGreaterThanOrEqualTo(ROUNDS);
        }
        assertThat(Host.allocations(run.file("exit.pb.gz")).under("make"))
                .anyMatch(site -> site.frames.get(0).contains("Gone100000"));
        COUNTS.add("JVMs with changing classes", 1);
        COUNTS.add("classes unloaded", run.figure("UNLOADED"));
        COUNTS.add("redefinitions", ROUNDS);
        COUNTS.add("dumps meanwhile", run.figure("DUMPS"));
    }
}
