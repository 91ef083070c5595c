package benchmark;

import harness.Build;
import harness.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import workloads.BigHeap;

/**
 * What {@code heapmon heap} takes on a large dump, beside hprof-slurp's bare histogram and hprof-analyzer.
 * {@code cargo install --locked hprof-slurp hprof-analyzer} gives those.
 */
final class HeapSection implements Section {
    @Override
    public void run() throws IOException {
        Path slurp = Needs.program("hprof-slurp");
        Path analyzer = Needs.program("hprof-analyzer");
        try (Dumps dumps = new Dumps()) {
            Path dump = dumps.of(3, BigHeap.class);
            Map<String, List<Object>> commands = new LinkedHashMap<>();
            commands.put("`hprof-slurp`, a histogram only", List.of(slurp, dump));
            commands.put("`heapmon heap`", List.of(Build.COMMAND, "heap", dump));
            commands.put("`heapmon heap --memory 400m`", List.of(Build.COMMAND, "heap", dump, "--memory", "400m"));
            commands.put("`hprof-analyzer`", List.of(analyzer, dump));
            Dumps.compare("BigHeap's dump of " + (Files.size(dump) >> 20) + " MiB.", "Command", commands);
        }
    }
}
