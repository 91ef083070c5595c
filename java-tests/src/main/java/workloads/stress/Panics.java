package workloads.stress;

import dev.heapmon.HeapMonitor;
import dev.heapmon.NativeMemory;
import java.io.IOException;
import java.nio.file.Path;

/** {@link Obedient}, after it has called the API. An agent that has given up may refuse, and do nothing worse. */
public final class Panics {
    private Panics() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        try {
            HeapMonitor.dump(Path.of("dump.pb.gz"));
            NativeMemory.summary(NativeMemory.Unit.AUTO);
        } catch (IllegalStateException e) {
            System.out.println("REFUSED " + e.getMessage());
        }
        Obedient.main(args);
    }
}
