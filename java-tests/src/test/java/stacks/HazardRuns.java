package stacks;

import harness.Build;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Program;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import workloads.stacks.Hazards;
import workloads.stacks.Redefinition;

/** Command lines for the {@link Hazards} workload. */
final class HazardRuns {
    /** Lets a program use {@link Redefinition}. */
    static final String REDEFINER = "-javaagent:" + writeAgentJar();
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

    private static Path writeAgentJar() {
        Manifest manifest = new Manifest();
        Attributes attributes = manifest.getMainAttributes();
        attributes.put(Attributes.Name.MANIFEST_VERSION, "1.0");
        attributes.putValue("Premain-Class", Redefinition.class.getName());
        attributes.putValue("Can-Redefine-Classes", "true");
        Path jar = Build.newFolder().resolve("redefiner.jar");
        try {
            new JarOutputStream(Files.newOutputStream(jar), manifest).close();
            return jar;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
