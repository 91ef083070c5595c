package benchmark;

import benchmark.SwitchedChurn.Profiler;
import harness.Jdk;
import harness.Result;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The time that sampling adds to a program that does nothing but allocate. */
final class CostSection implements Section {
    private static final List<Integer> DEPTHS = List.of(100, 10);
    private static final int JVMS = 3;

    @Override
    public void run() {
        String caption = "`Churn`, µs per MiB allocated: with sampling off, and what each profiler adds. A JVM turns its profiler "
                + "on and off " + SwitchedChurn.PAIRS + " times, for " + SwitchedChurn.MIB_PER_TURN + " MiB each, and the median "
                + "difference counts. The figures are the median and the range of " + JVMS + " JVMs.";
        try (Table table = new Table(
                caption, "JDK", "Interval", "Depth", "off", "heapmon", "async-profiler", "JFR", "heapmon / async-profiler")) {
            for (int feature : List.of(17, 21, 25)) {
                addRows(table, Jdk.of(feature), "512k");
            }
            addRows(table, Jdk.of(25), "64k");
        }
    }

    private static void addRows(Table table, Jdk jdk, String interval) {
        Map<Profiler, List<Result>> runs = new EnumMap<>(Profiler.class);
        for (int round = 0; round < JVMS; round++) {
            for (Profiler profiler : Profiler.values()) {
                Result run = Contestants.bare(jdk).main(SwitchedChurn.class, profiler, interval, DEPTHS).run().succeeded();
                runs.computeIfAbsent(profiler, key -> new ArrayList<>()).add(run);
            }
        }
        for (int depth : DEPTHS) {
            Series heapmon = micros(runs.get(Profiler.HEAPMON), "ADDED_" + depth);
            Series peer = micros(runs.get(Profiler.ASYNC_PROFILER), "ADDED_" + depth);
            table.row(jdk.feature(), interval, depth, micros(runs.get(Profiler.HEAPMON), "BARE_" + depth).format(1), heapmon.format(1),
                    peer.format(1), micros(runs.get(Profiler.JFR), "ADDED_" + depth).format(1), heapmon.over(peer).format(2));
        }
    }

    private static Series micros(List<Result> runs, String figure) {
        return new Series(runs.stream().mapToDouble(run -> run.figure(figure) / 1000.0).toArray());
    }
}
