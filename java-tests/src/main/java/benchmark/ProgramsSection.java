package benchmark;

import com.google.gson.JsonObject;
import harness.Jdk;
import harness.Result;
import java.util.List;
import workloads.H2;
import workloads.Javac;

/** What samples cost in real programs. */
final class ProgramsSection implements Section {
    private static final int RUNS = 3;

    @Override
    public void run() {
        String caption = "Time in the agent by its own stats, over whole runs with the defaults. The share is that of "
                + "samples and sweeps in the process's CPU time. Median and range of " + RUNS + " runs.";
        try (Table table = new Table(caption, "JDK", "Program", "µs per sample", "Share of CPU, %")) {
            for (int feature : List.of(17, 21, 25)) {
                addRow(table, Jdk.of(feature), "javac, 8 rounds", Javac.class, "8");
                addRow(table, Jdk.of(feature), "H2, 7 s", H2.class, "7s");
            }
        }
    }

    private static void addRow(Table table, Jdk jdk, String name, Class<?> program, String length) {
        double[] micros = new double[RUNS];
        double[] share = new double[RUNS];
        for (int round = 0; round < RUNS; round++) {
            Result run = Contestants.heapmon(jdk, "").main(program, length).run();
            JsonObject stats = Contestants.stats(run);
            double nanos = stats.get("sampling_nanos").getAsDouble();
            micros[round] = nanos / stats.get("samples").getAsDouble() / 1000;
            share[round] = 100 * (nanos + stats.get("sweeping_nanos").getAsDouble()) / run.figure("CPU_NANOS");
        }
        table.row(jdk.feature(), name, new Series(micros).format(1), new Series(share).format(2));
    }
}
