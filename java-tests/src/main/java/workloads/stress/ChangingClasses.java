package workloads.stress;

import dev.heapmon.HeapMonitor;
import java.nio.file.Path;
import java.util.concurrent.atomic.LongAdder;
import workloads.stacks.Hazards;

/** Dumps and queries without a break while classes are unloaded and redefined. Usage: {@code ChangingClasses <rounds>}. */
public final class ChangingClasses {
    private ChangingClasses() {}

    public static void main(String[] args) throws Exception {
        LongAdder dumps = new LongAdder();
        Thread dumper = Load.repeat(() -> {
            HeapMonitor.dump(Path.of("dump.pb.gz"));
            HeapMonitor.garbageTraces();
            dumps.increment();
        });
        Hazards.main(new String[] {args[0], "Unloading", "Redefinition"});
        dumper.interrupt();
        dumper.join();
        Load.print("DUMPS", dumps.sum());
    }
}
