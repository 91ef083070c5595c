package benchmark;

import harness.AsyncProfiler;
import harness.Jdk;
import harness.Jvm;
import harness.Result;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import workloads.NativeChurn;

/** What native tracking adds to a malloc and its free, beside the JVM's own tracker and async-profiler. */
final class NativeSection implements Section {
    private static final int ROUNDS = 7;
    private static final int PAIRS = 500_000;
    private static final String RECORDING = "native.jfr";
    private static final String BARE = "nothing";
    private static final String NMT_SUMMARY = "`-XX:NativeMemoryTracking=summary`";
    private static final String NMT_DETAIL = "`-XX:NativeMemoryTracking=detail`";

    @Override
    public void run() {
        for (Jdk jdk : Jdk.all()) {
            Map<String, DoubleSupplier> contestants = new LinkedHashMap<>();
            contestants.put(BARE, churn(Jvm.unchecked(jdk)));
            for (String options : List.of("native=summary", "native=detail", "native=detail,native-interval=64k")) {
                contestants.put("heapmon, `" + options + "`", churn(Jvm.unchecked(jdk).agent(options)));
            }
            for (String flag : List.of(NMT_SUMMARY, NMT_DETAIL)) {
                contestants.put(flag, churn(Jvm.unchecked(jdk).flags(flag.replace("`", ""))));
            }
            String profiler = AsyncProfiler.flag("start,nativemem=512k,file=" + RECORDING);
            contestants.put("async-profiler, `nativemem=512k`", churn(Jvm.unchecked(jdk).flags(profiler)));
            print(jdk, Series.paired(ROUNDS, contestants));
        }
    }

    private static DoubleSupplier churn(Jvm jvm) {
        return () -> {
            Result run = jvm.main(NativeChurn.class, PAIRS).run().succeeded();
            // async-profiler records every free: about 100 MB a run.
            run.file(RECORDING).toFile().delete();
            return run.figure("NS_PER_PAIR");
        };
    }

    private static void print(Jdk jdk, Map<String, Series> nanos) {
        Series bare = nanos.get(BARE);
        Series summary = nanos.get(NMT_SUMMARY).minus(bare);
        Series detail = nanos.get(NMT_DETAIL).minus(bare);
        String caption = "`NativeChurn` on " + jdk + ", per malloc and free: the median of " + ROUNDS
                + " paired runs, with the lowest and the highest.";
        try (Table table = new Table(caption, "Tracker", "ns", "Added ns", "Of NMT summary's", "Of NMT detail's")) {
            table.row(BARE, bare.format(1), "", "", "");
            nanos.forEach((name, series) -> {
                Series added = series.minus(bare);
                if (!name.equals(BARE)) {
                    table.row(name, series.format(1), added.format(1), added.over(summary).format(2), added.over(detail).format(2));
                }
            });
        }
    }
}
