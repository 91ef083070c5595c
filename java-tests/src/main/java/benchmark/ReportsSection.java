package benchmark;

import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import workloads.ManyStacks;

/** How long reports take on large profiles that the agent wrote, beside {@code go tool pprof}. */
final class ReportsSection implements Section {
    private static final int STACKS = 100_000;
    private static final int ROUNDS = 5;

    @Override
    public void run() {
        Path small = profile(STACKS);
        Path large = profile(10 * STACKS);
        Program pprof = new Program(Needs.program("go"), "tool", "pprof", "-top", "-lines", small);
        // Go builds the tool when it is first used.
        seconds(pprof);

        List<List<String>> reports = List.of(List.of("top"), List.of("top", "--by", "stack"), List.of("leaks"));
        Map<Object, DoubleSupplier> contestants = new LinkedHashMap<>();
        contestants.put(pprof, () -> seconds(pprof));
        for (List<String> report : reports) {
            for (Path file : List.of(small, large)) {
                contestants.put(List.of(report, file), () -> seconds(Heapmon.command(report, file)));
            }
        }
        Map<Object, Series> times = Series.paired(ROUNDS, contestants);

        String caption = "Seconds for the whole command, on stacks of 42 frames. Median and range of " + ROUNDS + " rounds.";
        try (Table table = new Table(caption, "Command", "100,000 stacks", "Over pprof", "1,000,000 stacks", "Over 100,000")) {
            for (List<String> report : reports) {
                Series onSmall = times.get(List.of(report, small));
                Series onLarge = times.get(List.of(report, large));
                table.row("`heapmon " + String.join(" ", report) + "`", onSmall.format(2),
                        onSmall.over(times.get(pprof)).format(2), onLarge.format(2), onLarge.over(onSmall).format(1));
            }
            table.row("`go tool pprof -top -lines`", times.get(pprof).format(2), "", "", "");
        }
    }

    private static Path profile(int stacks) {
        Path file;
        try (Running jvm = Jvm.unchecked(Jdk.newest()).agent("interval=0,memory=4g").main(ManyStacks.class, stacks).start()) {
            jvm.awaitLine("READY");
            file = Heapmon.command("dump", jvm.pid(), "--gc", "-o", "p.pb.gz").run().succeeded().file("p.pb.gz");
        }
        long sites = Heapmon.json("stats", file).get("sites").getAsLong();
        if (sites < stacks || sites > 1.02 * stacks) {
            throw new AssertionError("the profile of " + stacks + " stacks has " + sites);
        }
        return file;
    }

    private static double seconds(Program command) {
        long start = System.nanoTime();
        command.run().succeeded();
        return (System.nanoTime() - start) / 1e9;
    }
}
