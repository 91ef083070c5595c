package benchmark;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Prints the named sections, or all of them, as Markdown. */
public final class Benchmark {
    private Benchmark() {}

    public static void main(String[] args) throws Exception {
        Map<String, Supplier<Section>> sections = new LinkedHashMap<>();
        sections.put("accuracy", AccuracySection::new);
        sections.put("cost", CostSection::new);
        sections.put("programs", ProgramsSection::new);
        sections.put("collectors", CollectorsSection::new);
        sections.put("overheads", OverheadsSection::new);
        sections.put("labels", LabelsSection::new);
        sections.put("resources", ResourcesSection::new);
        sections.put("native", NativeSection::new);
        sections.put("reports", ReportsSection::new);
        sections.put("heap", HeapSection::new);
        sections.put("heap-scale", HeapScaleSection::new);
        sections.put("service", ServiceSection::new);

        List<String> chosen = args.length == 0 ? List.copyOf(sections.keySet()) : List.of(args);
        if (!sections.keySet().containsAll(chosen)) {
            System.err.println("no such section in " + chosen + "; choose from " + sections.keySet());
            System.exit(2);
        }
        for (String name : chosen) {
            System.out.println("## " + name + "\n");
            sections.get(name).get().run();
        }
    }
}
