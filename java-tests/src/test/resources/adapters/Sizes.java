package bench;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

/** An operation allocates 256 bytes on one line and {@code size} on another. */
@State(Scope.Thread)
public class Sizes {
    private static final int EXTRA = Integer.getInteger("extra", 0);

    @Param({"64", "1024"})
    public int size;

    @Param("a/b c.jfr")
    public String awkward;

    public Object first;
    public Object second;

    @Setup(Level.Iteration)
    public void prepare(IterationParams iteration) {
        if (iteration.getType() == IterationType.WARMUP) {
            onlyInWarmUp();
        }
    }

    @Benchmark
    public void allocate() {
        fixed();
        sized();
    }

    private void fixed() {
        first = new byte[256 - 16];
    }

    private void sized() {
        second = new byte[size + EXTRA - 16];
    }

    private void onlyInWarmUp() {
        first = new byte[20 << 20];
    }
}
