package workloads;

import dev.heapmon.HeapMonitor;
import dev.heapmon.LabelScope;
import java.util.Arrays;
import java.util.Collections;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;

/** Prints the nanoseconds that it takes to open and close a label's scope, the least of several rounds. */
public final class Scopes {
    private static final int ROUNDS = 12;
    private static final int SCOPES = 2_000_000;
    private static final int THREADS = 20_000;
    private static final String[] TENANTS = {"acme", "globex", "initech", "umbrella"};
    /** Few enough to stay in the processor's cache, as a request's strings do. */
    private static final int FRESH_VALUES = 2048;
    private static final ThreadLocal<String> CONTEXT = new ThreadLocal<>();

    private Scopes() {}

    public static void main(String[] args) throws Exception {
        time("THREAD_LOCAL", SCOPES, Scopes::threadLocals);
        time("TENANT", SCOPES, count -> scopes(count, TENANTS));
        timeFresh("HEADER", index -> new String(TENANTS[index % TENANTS.length].toCharArray()));
        timeFresh("ID", index -> new UUID(ThreadLocalRandom.current().nextLong(), index).toString());
        LabelScope outer = HeapMonitor.label("job", "report");
        time("NESTED", SCOPES, count -> scopes(count, TENANTS));
        outer.close();
        if (Runtime.version().feature() >= 21) {
            ExecutorService threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
            threads.submit(() -> time("VIRTUAL", SCOPES, count -> scopes(count, TENANTS))).get();
            time("NEW_THREAD", THREADS, count -> inNewThreads(threads, count, 0));
            time("NEW_THREAD_WITH_SCOPE", THREADS, count -> inNewThreads(threads, count, 1));
        }
    }

    private static void time(String name, int count, IntConsumer work) {
        long least = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            work.accept(count);
            least = Math.min(least, System.nanoTime() - start);
        }
        System.out.println(name + " " + (double) least / count);
    }

    /** Each string is used once. Making it is not timed. */
    private static void timeFresh(String name, IntFunction<String> maker) {
        String[] values = new String[FRESH_VALUES];
        int batches = SCOPES / FRESH_VALUES / 4;
        long least = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long nanos = 0;
            for (int batch = 0; batch < batches; batch++) {
                Arrays.setAll(values, maker);
                long start = System.nanoTime();
                scopes(FRESH_VALUES, values);
                nanos += System.nanoTime() - start;
            }
            least = Math.min(least, nanos);
        }
        System.out.println(name + " " + (double) least / batches / FRESH_VALUES);
    }

    private static void scopes(int count, String[] values) {
        for (int i = 0; i < count; i++) {
            HeapMonitor.label("tenant", values[i & (values.length - 1)]).close();
        }
    }

    /** The least that any context which nests must do. */
    private static void threadLocals(int count) {
        for (int i = 0; i < count; i++) {
            String outer = CONTEXT.get();
            CONTEXT.set(TENANTS[i & (TENANTS.length - 1)]);
            CONTEXT.set(outer);
        }
    }

    private static void inNewThreads(ExecutorService threads, int count, int scopes) {
        try {
            threads.invokeAll(Collections.nCopies(count, Executors.callable(() -> scopes(scopes, TENANTS)))).get(0).get();
        } catch (InterruptedException | ExecutionException e) {
            throw new IllegalStateException(e);
        }
    }
}
