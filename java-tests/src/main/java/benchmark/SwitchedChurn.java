package benchmark;

import dev.heapmon.HeapMonitor;
import harness.AsyncProfiler;
import java.io.IOException;
import java.util.Arrays;
import jdk.jfr.Recording;
import workloads.Churn;

/**
 * Runs {@link Churn} with a profiler on and off in turn. Two JVMs differ by more than a profiler costs, through their luck
 * with memory and the JIT, so the comparison is made inside one.
 *
 * <p>Usage: {@code SwitchedChurn <profiler> <interval> <depth>...}. Prints {@code BARE_<depth>} and {@code ADDED_<depth>},
 * in ns per MiB, as medians.
 */
public final class SwitchedChurn {
    static final int PAIRS = 41;
    static final int MIB_PER_TURN = 300;
    /** Takes a profiler past its start-up. */
    private static final int WARM_UP_MIB = 40;

    enum Profiler { HEAPMON, ASYNC_PROFILER, JFR }

    private interface Stopper {
        void stop() throws IOException;
    }

    private SwitchedChurn() {}

    public static void main(String[] args) throws IOException {
        Churn churn = new Churn();
        for (String depthText : Arrays.asList(args).subList(2, args.length)) {
            int depth = Integer.parseInt(depthText);
            double[] off = new double[PAIRS];
            double[] on = new double[PAIRS];
            churn.run(depth, 10 * MIB_PER_TURN);
            for (int pair = 0; pair < PAIRS; pair++) {
                off[pair] = nanosPerMib(churn, depth);
                Stopper profiler = start(Profiler.valueOf(args[0]), args[1]);
                on[pair] = nanosPerMib(churn, depth);
                profiler.stop();
            }
            System.out.println("BARE_" + depth + " " + Math.round(new Series(off).median()));
            System.out.println("ADDED_" + depth + " " + Math.round(new Series(on).minus(new Series(off)).median()));
        }
    }

    private static double nanosPerMib(Churn churn, int depth) {
        churn.run(depth, WARM_UP_MIB);
        long start = System.nanoTime();
        churn.run(depth, MIB_PER_TURN);
        return (double) (System.nanoTime() - start) / MIB_PER_TURN;
    }

    private static Stopper start(Profiler profiler, String interval) throws IOException {
        switch (profiler) {
            case HEAPMON:
                HeapMonitor.start("interval=" + interval);
                return HeapMonitor::stop;
            case ASYNC_PROFILER:
                one.profiler.AsyncProfiler peer = one.profiler.AsyncProfiler.getInstance(AsyncProfiler.LIBRARY.toString());
                peer.execute("start,event=alloc,alloc=" + interval);
                return peer::stop;
            default:
                Recording recording = new Recording();
                // As in the settings named "profile".
                recording.enable("jdk.ObjectAllocationSample").withStackTrace().with("throttle", "300/s");
                recording.start();
                return recording::close;
        }
    }
}
