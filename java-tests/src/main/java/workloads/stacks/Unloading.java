package workloads.stacks;

import java.lang.management.ManagementFactory;
import java.util.function.Function;

/** Runs classes that are unloaded soon after, so that the next ones get their addresses. Prints {@code UNLOADED}. */
final class Unloading implements Hazard {
    private static final int CLASSES_PER_ROUND = 2;

    @Override
    public void run(int round) throws Exception {
        for (int index = 0; index < CLASSES_PER_ROUND; index++) {
            String name = "Gone" + (100_000 + (round * CLASSES_PER_ROUND + index) % 900_000);
            exercise(ClassFiles.instanceOfNewClass(round % 3 == 0 ? "VersionOne" : "VersionTwo", name));
        }
        if (round % 2 == 1) {
            System.gc();
            System.out.println("UNLOADED " + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
        }
    }

    private static void exercise(Function<Runnable, Object> instance) {
        for (int call = 0; call < CALLS / CLASSES_PER_ROUND / 2; call++) {
            Hazards.keep(instance.apply(Hazards::allocate));
        }
    }
}
