package benchmark;

import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import workloads.CollectorWork;
import workloads.H2;
import workloads.Humongous;
import workloads.LinkedDocuments;
import workloads.YieldingVirtualThreads;

/** Whether following objects changes what a collector does. */
final class CollectorsSection implements Section {
    private static final int PAIRS = 3;
    private static final List<String> COUNTS = List.of("YOUNG", "OLD", "PAUSE_MILLIS", "PROMOTED_MIB");
    private static final List<String> GENERATIONAL_ZGC = List.of("-XX:+UseZGC", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+ZGenerational");

    @Override
    public void run() {
        String caption = "Each cell is a run with no agent → a run with heapmon's defaults, as medians of " + PAIRS + " pairs. "
                + "Old collections are full ones, or cycles of the whole heap.";
        try (Table table = new Table(
                caption, "JDK", "Collector", "Program", "Young", "Old", "Paused, ms", "Promoted, MiB", "CPU, ratio")) {
            Jdk newest = Jdk.of(25);
            for (Collector collector : Collector.in(newest)) {
                if (collector != Collector.EPSILON) {
                    String name = collector.name();
                    addRows(table, newest, name.length() > 3 ? name.charAt(0) + name.substring(1).toLowerCase(Locale.ROOT) : name, collector.flags());
                }
            }
            if (Collector.SHENANDOAH.isIn(newest)) {
                addRows(table, newest, "generational Shenandoah", List.of("-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"));
            }
            addRows(table, Jdk.of(21), "generational ZGC", GENERATIONAL_ZGC);
            addRows(table, Jdk.of(17), "G1", Collector.G1.flags());
            addRow(table, newest, "G1", List.of("-XX:+UseG1GC", "-Xmx512m"), List.of(), H2.class, 4000);
            for (Jdk jdk : List.of(Jdk.of(21), newest)) {
                List<String> flags = List.of("-XX:+UseG1GC", "-Xmx1g");
                addRow(table, jdk, "G1", flags, List.of(), YieldingVirtualThreads.class, 100);
                addRow(table, jdk, "G1, from an empty sampler", flags,
                        List.of("-agentpath:" + NativeLibrary.of("empty_agent") + "=524288"), YieldingVirtualThreads.class, 100);
            }
        }
    }

    private static void addRows(Table table, Jdk jdk, String collector, List<String> flags) {
        addRow(table, jdk, collector, List.of(flags, "-Xms512m", "-Xmx512m"), List.of(), Humongous.class, 1000, 100, 0);
        addRow(table, jdk, collector, List.of(flags, "-Xmx1g"), List.of(), LinkedDocuments.class, 4000, 50, 0);
    }

    private static void addRow(
            Table table, Jdk jdk, String collector, List<?> flags, List<String> peerFlags, Class<?> program, Object... arguments) {
        List<Result> without = new ArrayList<>();
        List<Result> with = new ArrayList<>();
        for (int pair = 0; pair < PAIRS; pair++) {
            without.add(run(Jvm.unchecked(jdk).flags(flags, peerFlags), program, arguments));
            with.add(run(Jvm.unchecked(jdk).flags(flags).agent(""), program, arguments));
        }
        Stream<String> counts = COUNTS.stream()
                .map(name -> Math.round(figures(without, name).median()) + " → " + Math.round(figures(with, name).median()));
        String cpu = figures(with, "CPU_NANOS").over(figures(without, "CPU_NANOS")).format(2);
        table.row(Stream.of(Stream.of(jdk.feature(), collector, "`" + program.getSimpleName() + "`"), counts, Stream.of(cpu))
                .flatMap(cells -> cells).toArray());
    }

    private static Result run(Jvm jvm, Class<?> program, Object... arguments) {
        return jvm.main(CollectorWork.class, program.getName(), List.of(arguments)).run().succeeded();
    }

    private static Series figures(List<Result> runs, String name) {
        return new Series(runs.stream().mapToDouble(run -> run.figure(name)).toArray());
    }
}
