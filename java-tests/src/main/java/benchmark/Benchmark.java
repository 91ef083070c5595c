package benchmark;

import java.util.List;
import java.util.Locale;

/** Prints the named sections, or all of them, as Markdown. */
public final class Benchmark {
    private static final List<String> SECTIONS = List.of("accuracy", "cost", "programs", "overheads", "native", "reports", "service");

    private Benchmark() {}

    public static void main(String[] args) throws Exception {
        List<String> chosen = args.length == 0 ? SECTIONS : List.of(args);
        if (!SECTIONS.containsAll(chosen)) {
            System.err.println("no such section in " + chosen + "; choose from " + SECTIONS);
            System.exit(2);
        }
        for (String name : chosen) {
            String title = name.substring(0, 1).toUpperCase(Locale.ROOT) + name.substring(1);
            System.out.println("## " + title + "\n");
            Class.forName("benchmark." + title + "Section").asSubclass(Section.class).getDeclaredConstructor().newInstance().run();
        }
    }
}
