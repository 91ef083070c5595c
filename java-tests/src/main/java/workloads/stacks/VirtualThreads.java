package workloads.stacks;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Allocates on virtual threads, from JDK 19, before and after they give up their carriers. */
final class VirtualThreads implements Hazard {
    private static final int THREADS = 40;

    private final ExecutorService executor =
            (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);

    VirtualThreads() throws ReflectiveOperationException {}

    @Override
    public void run(int round) throws Exception {
        List<Callable<Integer>> tasks = new ArrayList<>();
        for (int thread = 0; thread < THREADS; thread++) {
            // The JVM copies a small stack back whole, and a large one piece by piece.
            int depth = thread % 8 == 0 ? 120 : thread % 8;
            tasks.add(() -> descend(depth) + allocateMany());
        }
        for (Future<Integer> result : executor.invokeAll(tasks)) {
            result.get();
        }
    }

    private static int descend(int depth) {
        if (depth > 0) {
            return descend(depth - 1) + 1;
        }
        allocateMany();
        Thread.yield();
        return allocateMany();
    }

    private static int allocateMany() {
        int count = 0;
        while (count < CALLS / THREADS / 3) {
            count += Hazards.allocate();
        }
        return count;
    }
}
