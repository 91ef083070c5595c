package benchmark;

import com.google.gson.JsonObject;
import harness.Jdk;
import harness.Result;
import workloads.H2;
import workloads.Javac;

/** What a sample costs in real programs, with the walker and with {@code GetStackTrace}. */
final class ProgramsSection implements Section {
    private static final int PAIRS = 3;

    @Override
    public void run() {
        String caption = "Time in the agent by its own stats, over whole runs at the default interval. The share is that of "
                + "samples and sweeps in the process's CPU time. Median and range of " + PAIRS + " pairs.";
        try (Table table = new Table(
                caption, "JDK", "Program", "µs per sample", "with `stacks=jvmti`", "Ratio", "Share of CPU, %")) {
            for (Jdk jdk : Contestants.jdks()) {
                addRow(table, jdk, "javac, 4 rounds", Javac.class, "4");
                addRow(table, jdk, "javac, 20 rounds", Javac.class, "20");
                addRow(table, jdk, "H2", H2.class, "7s");
            }
        }
    }

    private static void addRow(Table table, Jdk jdk, String name, Class<?> program, String length) {
        double[] walker = new double[PAIRS];
        double[] jvmti = new double[PAIRS];
        double[] share = new double[PAIRS];
        for (int pair = 0; pair < PAIRS; pair++) {
            Result run = Contestants.heapmon(jdk, "stacks=auto").main(program, length).run();
            JsonObject stats = Contestants.stats(run);
            walker[pair] = microsPerSample(stats);
            share[pair] = 100 * (stats.get("sampling_nanos").getAsDouble() + stats.get("sweeping_nanos").getAsDouble())
                    / run.figure("CPU_NANOS");
            jvmti[pair] = microsPerSample(Contestants.stats(Contestants.heapmon(jdk, "stacks=jvmti").main(program, length).run()));
        }
        table.row(jdk.feature(), name, new Series(walker).format(1), new Series(jvmti).format(1),
                new Series(walker).over(new Series(jvmti)).format(2), new Series(share).format(2));
    }

    private static double microsPerSample(JsonObject stats) {
        return stats.get("sampling_nanos").getAsDouble() / stats.get("samples").getAsDouble() / 1000;
    }
}
