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
public final class HazardRuns {
    /** Lets a program use {@link Redefinition}. */
    static final String REDEFINER = JavaAgent.flag(Redefinition.class);
    /** Compiles the workload early and waits for that, so that a short run reaches each tier however busy the machine is. */
    public static final List<String> EAGER_JIT = List.of(
            "-Xbatch", "-XX:CompileCommand=option,workloads.stacks.*::*,double,CompileThresholdScaling,0.05");

    private HazardRuns() {}

    /** Why the walker may leave a stack of theirs to the JVM. Before JDK 24 the size of a foreign upcall's frame is not told. */
    public static String[] causes(Jdk jdk) {
        String inHeap = "virtual thread's frames in the heap";
        return jdk.feature() >= 21 && jdk.feature() < 24 ? new String[] {inHeap, "unknown code"} : new String[] {inHeap};
    }

    /** Every hazard that this JDK has. */
    public static Program all(Jdk jdk, Jvm jvm, int rounds) {
        List<String> hazards = new ArrayList<>(
                List.of("Deoptimisation", "Unloading", "Redefinition", "IndirectCalls", "JniUpcalls", "DeepStacks"));
        if (jdk.feature() >= 19) {
            hazards.add("VirtualThreads");
        }
        if (jdk.feature() >= 21) {
            hazards.add("ForeignUpcalls");
        }
        if (jdk.feature() == 19 || jdk.feature() == 20) {
            jvm.flags("--enable-preview");
        }
        return jvm.flags(REDEFINER, "-Dupcalls=" + NativeLibrary.of("upcalls", jdk)).main(Hazards.class, rounds, hazards);
    }
}
