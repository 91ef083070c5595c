package benchmark;

import harness.Jdk;
import harness.Jvm;
import harness.Running;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import workloads.ChurnOnRequest;

/** The time that sampling adds to a program that does nothing but allocate. */
final class CostSection implements Section {
    private static final List<Integer> DEPTHS = List.of(100, 10);
    /** JVMs differ by their luck with memory and the JIT, so each contestant gets several. */
    private static final int JVMS = 5;
    private static final int TURNS = 7;
    private static final int MIB_PER_TURN = 450;

    private static final String BARE = "no agent";
    private static final String HEAPMON = "heapmon";
    private static final String PEER = "async-profiler";

    @Override
    public void run() {
        String caption = "`Churn`, µs per MiB allocated: with no agent, and what each adds. The floor is an empty JVMTI "
                + "callback at the same interval. The five JVMs take " + TURNS + " turns each, and the median turn counts; "
                + "the figures are the median and the range of " + JVMS + " such sets.";
        try (Table table = new Table(
                caption, "JDK", "Interval", "Depth", BARE, "floor", HEAPMON, PEER, "JFR", HEAPMON + " / " + PEER)) {
            for (int feature : List.of(17, 21, 25)) {
                addRows(table, Jdk.of(feature), "512k");
            }
            addRows(table, Jdk.of(25), "64k");
        }
    }

    private static void addRows(Table table, Jdk jdk, String interval) {
        Map<String, Jvm> contestants = new LinkedHashMap<>();
        contestants.put(BARE, Contestants.bare(jdk));
        contestants.put("floor", Contestants.floor(jdk, interval));
        contestants.put(HEAPMON, Contestants.heapmon(jdk, "interval=" + interval));
        contestants.put(PEER, Contestants.asyncProfiler(jdk, interval));
        contestants.put("JFR", Contestants.flightRecorder(jdk));
        List<Map<Integer, Map<String, Series>>> sets = new ArrayList<>();
        for (int set = 0; set < JVMS; set++) {
            sets.add(measureSet(contestants));
        }
        for (int depth : DEPTHS) {
            Map<String, Series> cells = new LinkedHashMap<>();
            contestants.keySet().forEach(name -> cells.put(
                    name, new Series(sets.stream().mapToDouble(set -> figure(set.get(depth), name)).toArray())));
            List<Object> row = new ArrayList<>(List.of(jdk.feature(), interval, depth));
            cells.values().forEach(series -> row.add(series.format(1)));
            row.add(cells.get(HEAPMON).over(cells.get(PEER)).format(2));
            table.row(row.toArray());
        }
    }

    private static double figure(Map<String, Series> turns, String name) {
        return (name.equals(BARE) ? turns.get(BARE) : turns.get(name).minus(turns.get(BARE))).median();
    }

    /** By depth and contestant. */
    private static Map<Integer, Map<String, Series>> measureSet(Map<String, Jvm> contestants) {
        Map<String, Running> jvms = new LinkedHashMap<>();
        try {
            contestants.forEach((name, jvm) -> jvms.put(name, jvm.main(ChurnOnRequest.class).start()));
            Map<Integer, Map<String, Series>> results = new LinkedHashMap<>();
            for (int depth : DEPTHS) {
                Map<String, DoubleSupplier> turns = new LinkedHashMap<>();
                jvms.forEach((name, jvm) -> turns.put(name, () -> microsPerMib(jvm, depth)));
                turns.values().forEach(DoubleSupplier::getAsDouble);
                results.put(depth, Series.paired(TURNS, turns));
            }
            jvms.values().forEach(jvm -> jvm.finish().succeeded());
            return results;
        } finally {
            jvms.values().forEach(Running::close);
        }
    }

    private static double microsPerMib(Running jvm, int depth) {
        jvm.send(depth + " " + MIB_PER_TURN + " 1");
        return Double.parseDouble(jvm.awaitLine("NS_PER_MIB")) / 1000;
    }
}
