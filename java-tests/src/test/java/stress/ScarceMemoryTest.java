package stress;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Namespace;
import harness.NativeLibrary;
import harness.Program;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import workloads.stress.Obedient;

/** A process that has little native memory, or none left. */
class ScarceMemoryTest {
    @Test
    void whenMallocFailsSamplingStopsAndTheProgramRunsOn() throws IOException {
        try (Running jvm = failingFrom(0).start()) {
            Host.order(jvm, "leak", "gc");
            Files.createFile(jvm.folder().resolve("no-memory"));
            Host.order(jvm, "work", "gc");
            jvm.await("the last profile", () -> Files.exists(jvm.folder().resolve("p.pb.gz")));
            long samples = Host.samples(jvm.pid());
            Host.order(jvm, "leakMore", "gc");
            assertThat(Host.samples(jvm.pid())).isEqualTo(samples);
            Result run = checkEnd(jvm);
            assertThat(Host.stats(run.file("p.pb.gz")).get("stop_reason").getAsString()).contains("malloc");
        }
    }

    /** With every request refused, and with only the large ones that a profile makes. */
    @ParameterizedTest
    @CsvSource({"0", "60000"})
    void theProfileAtExitIsWrittenAlthoughMallocFails(int fromBytes) throws IOException {
        try (Running jvm = failingFrom(fromBytes).start()) {
            Host.order(jvm, "leak", "gc");
            Files.createFile(jvm.folder().resolve("no-memory"));
            checkEnd(jvm);
        }
    }

    /** glibc aborts if it has no memory for a thread's first thread-local that has a destructor. */
    @Test
    void aThreadThatWasNeverSampledCatchesItsErrorAndFreesABlock() {
        Result run = Jvm.on(Jdk.newest()).agent("interval=2047m").flags("--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED")
                .scenario(ScarceMemoryTest.class, "exhaust").env("LD_PRELOAD", NativeLibrary.of("exhausted_thread")).run().succeeded();
        assertThat(run.stdout()).contains("caught java.lang.OutOfMemoryError", "freed");
    }

    static void exhaust() throws Exception {
        Class<?> type = Class.forName("jdk.internal.misc.Unsafe");
        Object unsafe = type.getMethod("getUnsafe").invoke(null);
        Method allocate = type.getMethod("allocateMemory", long.class);
        Object block = allocate.invoke(unsafe, 64);
        FutureTask<Object> task = new FutureTask<>(() -> {
            try {
                allocate.invoke(unsafe, 123_456_784);
            } catch (InvocationTargetException e) {
                System.out.println("caught " + e.getCause());
            }
            return type.getMethod("freeMemory", long.class).invoke(unsafe, block);
        });
        new Thread(task).start();
        task.get();
        System.out.println("freed");
    }

    private static Program failingFrom(int bytes) {
        return Jvm.on(Jdk.newest()).agent("interval=16k,file=p.pb.gz").main(Obedient.class)
                .env("LD_PRELOAD", NativeLibrary.of("failing_malloc")).env("FAIL_FROM_BYTES", bytes);
    }

    private static Result checkEnd(Running jvm) {
        Result run = Host.tidy(jvm.finish().succeeded());
        assertThat(Host.complaints(run.stderr())).singleElement().asString().contains("sampling stopped", "malloc");
        // About 1,000 samples, so a fifth is six standard deviations.
        assertThat(Host.allocations(run.file("p.pb.gz")).bytesUnder("leak")).isBetween(Obedient.BYTES * 4L / 5, Obedient.BYTES * 6L / 5);
        return run;
    }

    /** The files stand in for a cgroup's, in a mount that only this JVM sees. */
    @ParameterizedTest
    @CsvSource({
        "0::/pod/app, pod/app/memory.max, 268435456, -XX:MaxRAM=64g, depth=9, 8",
        "0::/pod/app, pod/memory.max, 536870912, -XX:MaxRAM=64g, depth=9, 16",
        "0::/, memory.max, max, -XX:MaxRAM=64g, depth=9, 64",
        "4:memory:/docker/abc, memory/memory.limit_in_bytes, 67108864, -XX:MaxRAM=64g, depth=9, 4",
        "0::/, memory.max, max, -XX:MaxRAM=1g, depth=9, 32",
        "0::/, memory.max, 268435456, -XX:MaxRAM=256m, memory=64m, 64",
    })
    void theDefaultCapShrinksWithTheContainer(String cgroup, String file, String limit, String flag, String option, long mebibytes) {
        String setUp = String.format("mount -t tmpfs none /sys/fs/cgroup; mkdir -p $(dirname /sys/fs/cgroup/%s); "
                + "echo %s >/sys/fs/cgroup/%1$s; echo %s >cgroup; mount --bind cgroup /proc/1/cgroup", file, limit, cgroup);
        Program java = Jvm.on(Jdk.newest()).flags("-XX:-UseContainerSupport", flag).agent("file=p.pb.gz," + option).main(Obedient.class);
        Result run = Namespace.around(setUp, java).run().succeeded();
        assertThat(Heapmon.json("stats", run.file("p.pb.gz")).get("memory_cap_bytes").getAsLong()).isEqualTo(mebibytes << 20);
    }
}
