package benchmark;

import com.google.gson.JsonObject;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Report;
import harness.Result;
import java.util.List;
import workloads.Idle;

/** JVMs that differ only in what samples their allocations. */
final class Contestants {
    private static final String STATS_FILE = "stats.json";

    private Contestants() {}

    /** One whose own sampler miscounts, so that heapmon needs more events, and one whose sampler does not. */
    static List<Jdk> jdks() {
        return List.of(Jdk.of(17), Jdk.of(25));
    }

    /** The heap is touched beforehand, so that no page fault is measured. */
    static Jvm bare(Jdk jdk) {
        return Jvm.unchecked(jdk).collector(Collector.G1).flags("-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch");
    }

    static Jvm heapmon(Jdk jdk, String options) {
        return bare(jdk).agent(options + ",file=" + STATS_FILE);
    }

    /** Of a JVM from {@link #heapmon}. */
    static JsonObject stats(Result run) {
        return Report.read(run.succeeded().file(STATS_FILE)).stats();
    }

    /** Has the JVM send one event for each sample to an empty callback. */
    static Jvm floor(Jdk jdk, String interval) {
        JsonObject stats = stats(heapmon(jdk, "interval=" + interval).main(Idle.class).run());
        return bare(jdk).flags("-agentpath:" + NativeLibrary.of("empty_agent") + "=" + stats.get("interval_bytes"));
    }
}
