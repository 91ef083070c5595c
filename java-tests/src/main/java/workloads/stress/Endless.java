package workloads.stress;

import java.io.IOException;
import java.lang.reflect.Array;
import java.util.Random;
import java.util.function.Function;
import workloads.stacks.ClassFiles;

/**
 * Allocates under stacks, classes and thread names that never come again, and keeps a fixed number of objects alive.
 *
 * <p>Each line of input, {@code <classes> <milliseconds>}, has it go through that many new classes in about that time,
 * collect, and print {@code CLASSES <so far>}.
 */
public final class Endless {
    private static final int STACKS_PER_CLASS = 8;
    private static final int CLASSES_PER_REST = 20;
    private static final int DEPTH = 24;
    private static final int FIRST_NUMBER = 100_000;
    private static final Object[] SURVIVORS = new Object[2000];
    private static final Random RANDOM = new Random(1);

    private static int classes;

    private Endless() {}

    public static void main(String[] args) throws IOException, ReflectiveOperationException, InterruptedException {
        for (String line = Load.nextLine(); line != null; line = Load.nextLine()) {
            int count = Integer.parseInt(line.split(" ")[0]);
            long millis = Long.parseLong(line.split(" ")[1]);
            long start = System.currentTimeMillis();
            for (int done = 1; done <= count; done++) {
                useNewClass();
                if (done % CLASSES_PER_REST == 0) {
                    Thread.sleep(Math.max(0, start + millis * done / count - System.currentTimeMillis()));
                }
            }
            System.gc();
            Load.print("CLASSES", classes);
        }
    }

    private static void useNewClass() throws IOException, ReflectiveOperationException {
        String name = "Soak".concat(Integer.toString(FIRST_NUMBER + classes++));
        Thread.currentThread().setName(name);
        Function<Runnable, Object> instance = ClassFiles.instanceOfNewClass("VersionOne", name);
        Load.sink = Array.newInstance(instance.getClass(), 1024);
        for (int stack = 0; stack < STACKS_PER_CLASS; stack++) {
            instance.apply(() -> wander(DEPTH));
        }
    }

    /** The two calls are on different lines, so each turn doubles the number of stacks. */
    private static void wander(int depth) {
        if (depth == 0) {
            SURVIVORS[RANDOM.nextInt(SURVIVORS.length)] = new byte[4096];
            Load.churn();
        } else if (RANDOM.nextBoolean()) {
            wander(depth - 1);
        } else {
            wander(depth - 1);
        }
    }
}
