package agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.heapmon.HeapMonitor;
import dev.heapmon.Trace;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** What checks of the Java API share. */
public final class Sampled {
    /** An interval at which next to nothing is sampled, so that a check's own work stays out of the stores. */
    static final int SELDOM = Integer.MAX_VALUE;
    /** Written to, so that the JIT cannot remove an allocation. */
    static volatile Object sink;

    private static final double DEVIATIONS = 5;

    private Sampled() {}

    /** Samples every allocation that the code makes. Sampling must be on. */
    static void exactly(Runnable code) {
        HeapMonitor.setInterval(0);
        code.run();
        HeapMonitor.setInterval(SELDOM);
        sink = null;
    }

    static void collect() {
        System.gc();
        HeapMonitor.sync();
    }

    /** Those that a method of this name allocated itself. */
    static List<Trace> at(String method, List<Trace> traces) {
        return traces.stream()
                .filter(trace -> !trace.frames().isEmpty() && trace.frames().get(0).getMethodName().equals(method))
                .collect(Collectors.toList());
    }

    static double bytes(List<Trace> traces) {
        return traces.stream().mapToDouble(trace -> trace.size() * trace.weight()).sum();
    }

    /** Allows for the noise of sampling at that interval, and for a share of the truth as bias. */
    public static void assertEstimates(String what, double estimate, double truth, double interval, double bias) {
        assertThat(estimate).as(what).isCloseTo(truth, within(DEVIATIONS * Math.sqrt(truth * interval) + bias * truth));
    }

    static void await(String what, BooleanSupplier condition) {
        long deadline = System.nanoTime() + 40_000_000_000L;
        while (!condition.getAsBoolean()) {
            assertThat(System.nanoTime() - deadline).withFailMessage("waited in vain for " + what).isNegative();
            LockSupport.parkNanos(5_000_000);
        }
    }
}
