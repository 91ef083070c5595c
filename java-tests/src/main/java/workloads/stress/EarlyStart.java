package workloads.stress;

import dev.heapmon.HeapMonitor;

/** A Java agent that starts sampling with the options that it is given. */
public final class EarlyStart {
    private EarlyStart() {}

    public static void premain(String options) {
        HeapMonitor.start(options);
    }
}
