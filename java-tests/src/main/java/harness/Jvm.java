package harness;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Builds a {@code java} command line with this project's class path. */
public final class Jvm {
    private final Jdk jdk;
    private final List<String> flags = new ArrayList<>();
    private BooleanSupplier isChecked = () -> false;

    private Jvm(Jdk jdk) {
        this.jdk = jdk;
    }

    /**
     * For a test. JNI calls are checked, except under ZGC and Shenandoah: there {@code -Xcheck:jni} makes the agent look
     * at its handles in another way than users get. {@code -Dheapmon.checkJni=true} or {@code false} decides for all.
     */
    public static Jvm on(Jdk jdk) {
        Jvm jvm = unchecked(jdk).flags("-XX:-CreateCoredumpOnCrash");
        String forAll = System.getProperty("heapmon.checkJni");
        jvm.isChecked = () -> forAll != null
                ? Boolean.parseBoolean(forAll)
                : !jvm.flags.contains("-XX:+UseZGC") && !jvm.flags.contains("-XX:+UseShenandoahGC");
        return jvm;
    }

    /** Whether JNI calls are checked, under any collector. */
    public Jvm checkJni(boolean on) {
        isChecked = () -> on;
        return this;
    }

    /** JDK 11's check would print a warning about each signal that is ignored, as under {@code nohup}. */
    public static List<String> checks(Jdk jdk) {
        return jdk.feature() == 11 ? List.of("-Xcheck:jni", "-XX:+AllowUserSignalHandlers") : List.of("-Xcheck:jni");
    }

    /** Neither async-profiler's JNI calls nor its signal handlers pass {@code -Xcheck:jni}. */
    public static Jvm besideAsyncProfiler(Jdk jdk) {
        return unchecked(jdk).flags("-XX:-CreateCoredumpOnCrash");
    }

    /** For a measurement of speed. */
    public static Jvm unchecked(Jdk jdk) {
        return new Jvm(jdk);
    }

    public Jvm agent(String options) {
        return agent(jdk.isArm64() ? Build.arm64Agent() : Build.AGENT, options);
    }

    /** With the library that obeys {@code HEAPMON_PANIC_IN} and {@code HEAPMON_WRONG_WALKS}. */
    public Jvm faultyAgent(String options) {
        return agent(Build.faultyAgent(), options);
    }

    private Jvm agent(Path library, String options) {
        return flags("-agentpath:" + library + (options.isEmpty() ? "" : "=" + options));
    }

    public Jvm collector(Collector collector) {
        return flags(collector.flags());
    }

    /** A collection among the flags stands for its items. */
    public Jvm flags(Object... more) {
        flags.addAll(Program.flatten(more));
        return this;
    }

    public Program main(Class<?> main, Object... arguments) {
        String classPath = System.getProperty("java.class.path");
        List<String> checks = isChecked.getAsBoolean() ? checks(jdk) : List.of();
        return new Program(jdk.tool("java"), checks, flags, "-Dheapmon.build=" + Build.FOLDER, "-cp", classPath, main.getName(), Program.flatten(arguments));
    }

    /** Calls a static method that takes strings or nothing. If it throws, as a failed assertion does, the status is 1. */
    public Program scenario(Class<?> holder, String method, Object... arguments) {
        return main(Scenario.class, holder.getName(), method, Program.flatten(arguments));
    }
}
