package stacks;

import harness.JavaAgent;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Program;
import java.util.ArrayList;
import java.util.List;
import workloads.stacks.Hazards;
import workloads.stacks.Redefinition;

/** Command lines for the {@link Hazards} workload. */
final class HazardRuns {
    /** Lets a program use {@link Redefinition}. */
    static final String REDEFINER = JavaAgent.flag(Redefinition.class);
    /** Compiles the workload early and waits for that, so that a short run reaches each tier however busy the machine is. */
    static final List<String> EAGER_JIT = List.of(
            "-Xbatch", "-XX:CompileCommand=option,workloads.stacks.*::*,double,CompileThresholdScaling,0.05");

    private HazardRuns() {}

    /** Every hazard that this JDK has. */
    static Program all(Jdk jdk, Jvm jvm, int rounds) {
        List<String> hazards = new ArrayList<>(
                List.of("Deoptimisation", "Unloading", "Redefinition", "IndirectCalls", "JniUpcalls", "DeepStacks"));
        if (jdk.feature() >= 21) {
            hazards.addAll(List.of("VirtualThreads", "ForeignUpcalls"));
        }
        return jvm.flags(REDEFINER, "-Dupcalls=" + NativeLibrary.of("upcalls")).main(Hazards.class, rounds, hazards);
    }
}
