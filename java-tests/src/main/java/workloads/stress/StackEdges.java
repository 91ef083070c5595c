package workloads.stress;

import dev.heapmon.HeapMonitor;
import dev.heapmon.NativeMemory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.zip.Inflater;

/**
 * Allocates under a stack 10,000 deep, dumps {@code deep.pb.gz}, and then does all that reaches the agent with as little
 * stack left as the JVM allows, halting last of all.
 *
 * <p>Usage: {@code StackEdges [native] [oom]}. Prints {@code EDGES <steps taken there>}.
 */
public final class StackEdges {
    public static final int DEPTH = 10_000;

    private static final int CLOSE_FRAMES = 32;

    private static int unwound;

    private StackEdges() {}

    public static void main(String[] args) throws Exception {
        onStack(16 << 20, () -> descend(DEPTH));
        HeapMonitor.dump(Path.of("deep.pb.gz"));
        List<Load.Step> steps = steps(List.of(args));
        // A class that fails to initialise at the edge is broken for good.
        for (Load.Step step : steps) {
            step.run();
        }
        Runtime.getRuntime().addShutdownHook(new Thread());
        Load.Step halt = () -> Runtime.getRuntime().halt(0);
        onStack(256 << 10, () -> {
            for (Load.Step step : steps) {
                atEdge(step);
            }
            Load.print("EDGES", steps.size());
            atEdge(halt);
        });
        throw new AssertionError("still running");
    }

    private static List<Load.Step> steps(List<String> extras) {
        Path pprof = Path.of("edge.pb.gz").toAbsolutePath();
        Path html = Path.of("edge.html").toAbsolutePath();
        Runnable allocate = StackEdges::allocate;
        List<Load.Step> steps = new ArrayList<>(List.of(
                HeapMonitor::stop,
                () -> {
                    HeapMonitor.stop();
                    HeapMonitor.start("interval=64k,depth=64");
                },
                () -> HeapMonitor.setInterval(4096),
                StackEdges::allocate,
                () -> new Inflater().end(),
                () -> HeapMonitor.measure(allocate),
                System::gc,
                HeapMonitor::sync,
                HeapMonitor::stats,
                HeapMonitor::liveTraces,
                () -> HeapMonitor.dump(pprof),
                () -> HeapMonitor.dump(html)));
        if (extras.contains("native")) {
            steps.add(NativeMemory::baseline);
            steps.add(() -> NativeMemory.detailDiff(NativeMemory.Unit.AUTO));
        }
        if (extras.contains("oom")) {
            steps.add(Obedient::askForTooMuch);
        }
        return steps;
    }

    /** Frames try the step as the overflow passes them: each of the deepest, and then one in so many. */
    private static void atEdge(Load.Step step) throws Exception {
        try {
            atEdge(step);
        } catch (StackOverflowError e) {
            if (++unwound > CLOSE_FRAMES && unwound % CLOSE_FRAMES != 0) {
                throw e;
            }
            step.run();
            unwound = 0;
        }
    }

    private static void descend(int depth) {
        if (depth > 1) {
            descend(depth - 1);
        } else {
            allocate();
        }
    }

    private static void allocate() {
        for (int array = 0; array < 8; array++) {
            Load.sink = new byte[1 << 20];
        }
    }

    private static void onStack(int bytes, Load.Step step) throws Exception {
        FutureTask<Void> task = new FutureTask<>(() -> {
            step.run();
            return null;
        });
        new Thread(null, task, "edge", bytes).start();
        task.get();
    }
}
