package benchmark;

import harness.Jdk;
import harness.Result;
import java.util.Arrays;
import java.util.stream.Stream;
import workloads.Scopes;

/** What a label's scope costs, beside setting and restoring a {@code ThreadLocal}. */
final class LabelsSection implements Section {
    private static final int RUNS = 3;

    @Override
    public void run() {
        try (Table table = new Table("Opening and closing a scope, in ns. Median and range of " + RUNS + " JVMs.", "JDK", "A tenant",
                "Of a `ThreadLocal`", "Nested", "From a header", "A UUID", "No agent", "On a virtual thread", "A virtual thread's first")) {
            Contestants.jdks().forEach(jdk -> add(table, jdk));
        }
    }

    private static void add(Table table, Jdk jdk) {
        Result[] with = Stream.generate(() -> Contestants.heapmon(jdk, "").main(Scopes.class).run().succeeded()).limit(RUNS).toArray(Result[]::new);
        Result[] without = Stream.generate(() -> Contestants.bare(jdk).main(Scopes.class).run().succeeded()).limit(RUNS).toArray(Result[]::new);
        boolean hasVirtual = jdk.feature() >= 21;
        table.row(jdk.feature(), nanos(with, "TENANT").format(0), nanos(with, "TENANT").over(nanos(with, "THREAD_LOCAL")).format(1),
                nanos(with, "NESTED").format(0), nanos(with, "HEADER").format(0), nanos(with, "ID").format(0),
                nanos(without, "TENANT").format(1),
                hasVirtual ? nanos(with, "VIRTUAL").format(0) : "",
                hasVirtual ? nanos(with, "NEW_THREAD_WITH_SCOPE").minus(nanos(with, "NEW_THREAD")).format(0) : "");
    }

    private static Series nanos(Result[] runs, String figure) {
        return new Series(Arrays.stream(runs).mapToDouble(run -> run.figure(figure)).toArray());
    }
}
