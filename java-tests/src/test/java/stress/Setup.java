package stress;

import harness.Build;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import workloads.stress.Load;

/** A JDK and a collector, with or without native tracking. */
final class Setup {
    /** Shares no factor with the number of setups, so that successive turns meet other JDKs and other collectors. */
    private static final int STRIDE = 7;

    final Jdk jdk;
    final Collector collector;
    final boolean tracksNative;
    private final List<String> modeFlags;

    Setup(Jdk jdk, Collector collector, boolean tracksNative, String... modeFlags) {
        this.jdk = jdk;
        this.collector = collector;
        this.tracksNative = tracksNative;
        this.modeFlags = List.of(modeFlags);
    }

    /**
     * In the long form every collector of every JDK, and in the short form {@code few} of them. Every other one tracks
     * native memory. Tests give different turns, so that together they cover more.
     */
    static List<Setup> matrix(int turn, int few, Predicate<Setup> suits) {
        List<Setup> all = all().stream().filter(suits).collect(Collectors.toList());
        return IntStream.range(0, Build.LONG ? all.size() : Math.min(few, all.size()))
                .mapToObj(index -> all.get(Build.LONG ? index : (turn + index) * STRIDE % all.size())
                        .withNative((turn + index) % 2 == 1))
                .collect(Collectors.toList());
    }

    static List<Setup> matrix(int turn, int few) {
        return matrix(turn, few, setup -> true);
    }

    /** In the long form every JDK, and in the short form one. */
    static List<Jdk> jdks(int turn) {
        return Build.LONG ? Jdk.all() : List.of(Jdk.all().get(turn % Jdk.all().size()));
    }

    private static List<Setup> all() {
        List<Setup> all = new ArrayList<>();
        for (Jdk jdk : Jdk.all()) {
            Collector.in(jdk).forEach(collector -> all.add(new Setup(jdk, collector, false)));
            if (jdk.feature() == 21 && Collector.ZGC.isIn(jdk)) {
                all.add(new Setup(jdk, Collector.ZGC, false, "-XX:+ZGenerational"));
            }
            if (jdk.feature() >= 25 && Collector.SHENANDOAH.isIn(jdk)) {
                all.add(new Setup(jdk, Collector.SHENANDOAH, false, "-XX:ShenandoahGCMode=generational"));
            }
        }
        return all;
    }

    Setup withNative(boolean on) {
        return new Setup(jdk, collector, on, modeFlags.toArray(String[]::new));
    }

    boolean collects() {
        return collector != Collector.EPSILON;
    }

    /** With the agent, and a heap small enough to be collected often. */
    Jvm jvm(String options) {
        return withoutAgent().agent(options + (tracksNative ? ",native=detail,native-interval=16k" : ""));
    }

    Jvm withoutAgent() {
        List<String> heap = collects()
                ? List.of("-Xmx128m")
                : List.of("-Xmx4g", "-XX:EpsilonMaxTLABSize=64k", "-D" + Load.GARBAGE_BYTES_PROPERTY + "=64");
        return Jvm.on(jdk).collector(collector).flags(modeFlags, heap);
    }

    @Override
    public String toString() {
        return jdk + " " + collector + (modeFlags.isEmpty() ? "" : " generational") + (tracksNative ? " native" : "");
    }
}
