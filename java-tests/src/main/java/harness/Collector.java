package harness;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** HotSpot's collectors. */
public enum Collector {
    SERIAL("-XX:+UseSerialGC"),
    PARALLEL("-XX:+UseParallelGC"),
    G1("-XX:+UseG1GC"),
    /** Generational from JDK 23, and on 21 with {@code -XX:+ZGenerational}. */
    ZGC("-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"),
    SHENANDOAH("-XX:+UnlockExperimentalVMOptions", "-XX:+UseShenandoahGC"),
    EPSILON("-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC");

    private final List<String> flags;
    private final Map<Jdk, Boolean> present = new ConcurrentHashMap<>();

    Collector(String... flags) {
        this.flags = List.of(flags);
    }

    public List<String> flags() {
        return flags;
    }

    /** Those that this JDK was built with. */
    public static List<Collector> in(Jdk jdk) {
        return Arrays.stream(values()).filter(collector -> collector.isIn(jdk)).collect(Collectors.toList());
    }

    public boolean isIn(Jdk jdk) {
        return present.computeIfAbsent(
                jdk, it -> new Program(it.tool("java"), flags, "-Xmx64m", "-version").run().status() == 0);
    }
}
