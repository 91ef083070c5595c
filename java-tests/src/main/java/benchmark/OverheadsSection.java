package benchmark;

import com.google.gson.JsonObject;
import harness.Jdk;
import harness.Jvm;
import harness.Result;
import harness.Running;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import workloads.ChurnOnRequest;
import workloads.Idle;
import workloads.SteadyCollections;

/** What the agent costs apart from one thread's samples: its start, contention, and sweeps. */
final class OverheadsSection implements Section {
    private static final int SETS = 5;
    private static final int STARTS_PER_SET = 15;

    private static final int MANY_THREADS = 64;
    private static final int CHURN_MIB = MANY_THREADS * 144;
    /** Fine enough for the samples to stand out from the noise in the process's CPU time. */
    private static final int CHURN_INTERVAL_KIB = 16;

    private static final int LIVE_SAMPLES = 20_000;
    private static final int SWEEP_PAIRS = 3;
    private static final int SWEEP_SECONDS = 4;

    @Override
    public void run() {
        try (Table table = new Table("An empty program from launch to exit, in ms. Median and range of " + SETS + " sets of "
                + STARTS_PER_SET + " pairs.", "JDK", "No agent", "Added")) {
            Contestants.jdks().forEach(jdk -> addStartUp(table, jdk));
        }
        try (Table table = new Table("CPU time added to the process per sample, in µs, on `Churn` at depth 10 and `interval="
                + CHURN_INTERVAL_KIB + "k`. Median and range of " + SETS + " paired runs.",
                "JDK", "Agent", "1 thread", MANY_THREADS + " threads", "Ratio")) {
            Contestants.jdks().forEach(jdk -> addContention(table, jdk));
        }
        try (Table table = new Table(LIVE_SAMPLES + " live samples and ten young G1 collections a second. Median and range of "
                + SWEEP_PAIRS + " pairs.", "JDK", "Sweeps a second", "Sweeping, % of a core", "Pause with no agent, ms", "Added")) {
            Contestants.jdks().forEach(jdk -> addSweeps(table, jdk));
        }
    }

    private static void addStartUp(Table table, Jdk jdk) {
        Map<Boolean, DoubleSupplier> starts = Map.of(
                false, () -> millisToRun(Jvm.unchecked(jdk)), true, () -> millisToRun(Jvm.unchecked(jdk).agent("")));
        double[] bare = new double[SETS];
        double[] added = new double[SETS];
        for (int set = 0; set < SETS; set++) {
            Map<Boolean, Series> millis = Series.paired(STARTS_PER_SET, starts);
            bare[set] = millis.get(false).median();
            added[set] = millis.get(true).minus(millis.get(false)).median();
        }
        table.row(jdk.feature(), new Series(bare).format(1), new Series(added).format(1));
    }

    private static double millisToRun(Jvm jvm) {
        long start = System.nanoTime();
        jvm.main(Idle.class).run().succeeded();
        return (System.nanoTime() - start) / 1e6;
    }

    private static void addContention(Table table, Jdk jdk) {
        String interval = CHURN_INTERVAL_KIB + "k";
        Map<String, Jvm> jvms = Map.of("none", Contestants.bare(jdk), "floor", Contestants.floor(jdk, interval),
                "heapmon", Contestants.heapmon(jdk, "interval=" + interval));
        Map<List<Object>, DoubleSupplier> runs = new LinkedHashMap<>();
        for (int threads : List.of(1, MANY_THREADS)) {
            jvms.forEach((name, jvm) -> runs.put(List.of(name, threads), () -> cpuMicrosPerSample(jvm, threads)));
        }
        Map<List<Object>, Series> micros = Series.paired(SETS, runs);
        for (String name : List.of("floor", "heapmon")) {
            Series one = micros.get(List.of(name, 1)).minus(micros.get(List.of("none", 1)));
            Series many = micros.get(List.of(name, MANY_THREADS)).minus(micros.get(List.of("none", MANY_THREADS)));
            table.row(jdk.feature(), name, one.format(2), many.format(2), many.over(one).format(2));
        }
    }

    private static double cpuMicrosPerSample(Jvm jvm, int threads) {
        try (Running churn = jvm.main(ChurnOnRequest.class).start()) {
            churn.send("10 900 1");
            double warm = Double.parseDouble(churn.awaitLine("CPU_NANOS"));
            churn.send("10 " + CHURN_MIB / threads + " " + threads);
            return (churn.finish().succeeded().figure("CPU_NANOS") - warm) / 1000 / (CHURN_MIB * 1024 / CHURN_INTERVAL_KIB);
        }
    }

    private static void addSweeps(Table table, Jdk jdk) {
        Result[] bare = new Result[SWEEP_PAIRS];
        Result[] sampled = new Result[SWEEP_PAIRS];
        for (int pair = 0; pair < SWEEP_PAIRS; pair++) {
            bare[pair] = collectSteadily(Contestants.bare(jdk), false);
            sampled[pair] = collectSteadily(Contestants.heapmon(jdk, ""), true);
        }
        table.row(jdk.feature(), perSecond(sampled, "sweeps").format(1), perSecond(sampled, "sweeping_nanos").times(1e-7).format(2),
                pauseMillis(bare).format(2), pauseMillis(sampled).minus(pauseMillis(bare)).format(2));
    }

    private static Result collectSteadily(Jvm jvm, boolean sampled) {
        return jvm.flags("-Xmn32m", "-Xlog:gc").main(SteadyCollections.class, LIVE_SAMPLES, SWEEP_SECONDS, sampled).run().succeeded();
    }

    private static Series perSecond(Result[] runs, String figure) {
        return new Series(Arrays.stream(runs).mapToDouble(run -> {
            JsonObject stats = Contestants.stats(run);
            if (stats.get("live_samples").getAsInt() < LIVE_SAMPLES) {
                throw new IllegalStateException("too few live samples: " + stats);
            }
            return stats.get(figure).getAsDouble() / run.figure("STEADY_NANOS") * 1e9;
        }).toArray());
    }

    private static Series pauseMillis(Result[] runs) {
        return new Series(Arrays.stream(runs).mapToDouble(run -> new Series(run.stdout().lines()
                .filter(line -> line.contains("Pause Young"))
                .mapToDouble(line -> Double.parseDouble(line.replaceAll(".* |ms$", "")))
                .toArray()).median()).toArray());
    }
}
