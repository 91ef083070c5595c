package workloads.stacks;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/**
 * Allocates under the kinds of stack that are hard to walk, each on a thread of its own, so that one's safepoints and
 * deoptimisations strike while another is being walked.
 *
 * <p>Usage: {@code Hazards <rounds> <hazard>…}, where a hazard is the plain name of a class in this package.
 */
public final class Hazards {
    private static volatile Object sink;

    private Hazards() {}

    public static void main(String[] args) throws Exception {
        int rounds = Integer.parseInt(args[0]);
        List<FutureTask<Void>> tasks = new ArrayList<>();
        for (String name : List.of(args).subList(1, args.length)) {
            Class<?> type = Class.forName(Hazards.class.getPackageName() + "." + name);
            Hazard hazard = type.asSubclass(Hazard.class).getDeclaredConstructor().newInstance();
            FutureTask<Void> task = new FutureTask<>(() -> {
                for (int round = 0; round < rounds; round++) {
                    hazard.run(round);
                }
                return null;
            });
            tasks.add(task);
            new Thread(null, task, name, 256 << 10).start();
        }
        for (FutureTask<Void> task : tasks) {
            task.get();
        }
    }

    /** Allocates about 256 bytes. */
    public static int allocate() {
        sink = new byte[240];
        return 1;
    }

    static void keep(Object object) {
        sink = object;
    }
}
