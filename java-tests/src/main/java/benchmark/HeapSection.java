package benchmark;

import harness.Build;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import workloads.BigHeap;

/** What {@code heapmon heap} takes on a large dump, beside hprof-slurp's bare histogram and hprof-analyzer. */
final class HeapSection implements Section {
    private static final int ROUNDS = 3;
    private static final String FLOOR = "`hprof-slurp`, a histogram only";

    @Override
    public void run() throws IOException {
        Path folder = Build.newFolder();
        Path dump = folder.resolve("big.hprof");
        Map<String, List<Object>> commands = new LinkedHashMap<>();
        commands.put(FLOOR, List.of(Needs.program("hprof-slurp"), dump));
        commands.put("`heapmon heap`", List.of(Build.COMMAND, "heap", dump));
        commands.put("`hprof-analyzer`", List.of(Needs.program("hprof-analyzer"), dump));
        Path time = Needs.program("time");

        Jvm command = Jvm.unchecked(Jdk.newest()).collector(Collector.G1).flags("-Xms3g", "-Xmx3g");
        try (Running jvm = command.main(BigHeap.class).start()) {
            jvm.awaitLine("READY");
            new Program(Jdk.newest().tool("jcmd"), jvm.pid(), "GC.heap_dump", dump).run().succeeded();
        }
        // For each command: CPU seconds, seconds and MiB, in each round.
        Map<String, double[][]> figures = new LinkedHashMap<>();
        for (int round = 0; round < ROUNDS; round++) {
            for (String name : commands.keySet()) {
                Path used = new Program(time, "-o", "used", "-f", "%U %S %e %M", commands.get(name)).run().succeeded().file("used");
                double[] fields = Arrays.stream(Files.readString(used).trim().split(" ")).mapToDouble(Double::parseDouble).toArray();
                double[][] own = figures.computeIfAbsent(name, key -> new double[3][ROUNDS]);
                own[0][round] = fields[0] + fields[1];
                own[1][round] = fields[2];
                own[2][round] = fields[3] / 1024;
            }
        }
        String caption = "BigHeap's dump of " + (Files.size(dump) >> 20) + " MiB. Median and range of " + ROUNDS + " rounds.";
        Files.delete(dump);
        try (Table table = new Table(caption, "Command", "CPU seconds", "Over hprof-slurp", "Seconds", "Peak resident MiB")) {
            figures.forEach((name, own) -> table.row(name, new Series(own[0]).format(2),
                    new Series(own[0]).over(new Series(figures.get(FLOOR)[0])).format(1),
                    new Series(own[1]).format(2), new Series(own[2]).format(0)));
        }
    }
}
