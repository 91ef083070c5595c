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
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Takes heap dumps, and measures the commands that read them. Closing it removes the dumps. */
final class Dumps implements AutoCloseable {
    static final int ROUNDS = 3;
    private static final Duration PATIENCE = Duration.ofMinutes(30);

    private final List<Path> files = new ArrayList<>();

    Path of(int heapGib, Class<?> main, Object... arguments) {
        Path dump = Build.newFolder().resolve("heap.hprof");
        files.add(dump);
        Jvm command = Jvm.unchecked(Jdk.newest()).collector(Collector.G1).flags("-Xms" + heapGib + "g", "-Xmx" + heapGib + "g");
        try (Running jvm = command.main(main, arguments).patience(PATIENCE).start()) {
            jvm.awaitLine("READY");
            new Program(Jdk.newest().tool("jcmd"), jvm.pid(), "GC.heap_dump", dump).patience(PATIENCE).run().succeeded();
        }
        return dump;
    }

    /** Runs the commands in turn, and prints each one's use beside the first one's. */
    static void compare(String caption, String heading, Map<String, List<Object>> commands) throws IOException {
        Path time = Needs.program("time");
        // For each command: CPU seconds, seconds and MiB, in each round.
        Map<String, double[][]> figures = new LinkedHashMap<>();
        for (int round = 0; round < ROUNDS; round++) {
            for (Map.Entry<String, List<Object>> command : commands.entrySet()) {
                Program timed = new Program(time, "-o", "used", "-f", "%U %S %e %M", command.getValue()).patience(PATIENCE);
                String used = Files.readString(timed.run().succeeded().file("used"));
                double[] fields = Arrays.stream(used.trim().split(" ")).mapToDouble(Double::parseDouble).toArray();
                double[][] own = figures.computeIfAbsent(command.getKey(), name -> new double[3][ROUNDS]);
                own[0][round] = fields[0] + fields[1];
                own[1][round] = fields[2];
                own[2][round] = fields[3] / 1024;
            }
        }
        Series first = new Series(figures.values().iterator().next()[0]);
        try (Table table = new Table(caption + " Median and range of " + ROUNDS + " rounds.",
                heading, "CPU seconds", "Over the first row", "Seconds", "Peak resident MiB")) {
            figures.forEach((name, own) -> table.row(name, new Series(own[0]).format(2), new Series(own[0]).over(first).format(2),
                    new Series(own[1]).format(2), new Series(own[2]).format(0)));
        }
    }

    @Override
    public void close() throws IOException {
        for (Path file : files) {
            Files.deleteIfExists(file);
        }
    }
}
