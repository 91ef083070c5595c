package benchmark;

import harness.Jdk;
import harness.Jvm;
import harness.Result;
import java.util.ArrayList;
import java.util.List;
import workloads.ResourceChurn;

/** What the agent adds to the things that it watches apart from the heap, in a program that does nothing else. */
final class ResourcesSection implements Section {
    private static final int ROUNDS = 7;

    @Override
    public void run() {
        try (Table table = new Table("`ResourceChurn`, in ns for each. Median and range of " + ROUNDS + " paired runs.",
                "JDK", "Step", "No agent", "Added")) {
            Contestants.jdks().forEach(jdk -> addSteps(table, jdk));
        }
    }

    private static void addSteps(Table table, Jdk jdk) {
        List<Result> bare = new ArrayList<>();
        List<Result> watched = new ArrayList<>();
        for (int round = 0; round < ROUNDS; round++) {
            bare.add(churn(Contestants.bare(jdk)));
            watched.add(churn(Contestants.bare(jdk).agent("")));
        }
        for (String step : ResourceChurn.STEPS) {
            table.row(jdk.feature(), step, nanos(bare, step).format(0), nanos(watched, step).minus(nanos(bare, step)).format(0));
        }
    }

    private static Result churn(Jvm jvm) {
        return jvm.main(ResourceChurn.class).run().succeeded();
    }

    private static Series nanos(List<Result> runs, String step) {
        return new Series(runs.stream().mapToDouble(run -> run.figure(step)).toArray());
    }
}
