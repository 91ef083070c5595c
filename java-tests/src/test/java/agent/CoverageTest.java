package agent;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.sun.management.ThreadMXBean;
import dev.heapmon.HeapMonitor;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import workloads.YieldingVirtualThreads;

/** The JVM's exact count, and the bytes that no sample can stand for. */
class CoverageTest {
    private static final int MIB = 1 << 20;

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theExactTotalCountsThreadsThatRunAndThreadsThatHaveEnded(Jdk jdk) {
        Result run = Jvm.on(jdk).flags("-Xmx128m").agent("paused").scenario(CoverageTest.class, "runningAndEnded").run().succeeded();
        Report report = Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc");
        // Starting the threads and writing the file allocate a little too.
        assertThat(coverage(report, "allocated_bytes") - 70L * MIB).isBetween(0L, 64L << 10);
        assertThat(Heapmon.text("top", run.file("p.pb.gz"), "--view", "alloc")).containsPattern("The JVM counts 70.[01] MiB");
    }

    static void runningAndEnded() throws InterruptedException, IOException {
        Semaphore done = new Semaphore(0);
        Thread ending = new Thread(() -> allocate(20));
        Thread staying = new Thread(() -> {
            allocate(40);
            done.release();
            new Semaphore(0).acquireUninterruptibly();
        });
        staying.setDaemon(true);
        Path file = Path.of("p.pb.gz");
        allocate(5);
        HeapMonitor.start("");
        ending.start();
        staying.start();
        allocate(10);
        ending.join();
        done.acquire();
        HeapMonitor.dump(file);
    }

    /** The thread's TLAB is larger than all that it allocates. */
    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void whatALateStartCannotSeeIsCountedAndCovered(Jdk jdk) {
        Result run = Jvm.on(jdk).collector(Collector.PARALLEL).flags("-Xmx1g", "-Xmn512m", "-XX:TLABSize=32m")
                .scenario(CoverageTest.class, "startLate").run().succeeded();
        Report report = Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc");
        double unseen = coverage(report, "unseen_bytes");
        assertEstimates("seen and unseen", report.bytesUnder("allocate") + unseen, 10 * MIB, 16 << 10, 0);
        assertThat(report.json.getAsJsonObject("total").get("bytes_high").getAsDouble()).isGreaterThan(9.0 * MIB);
        if (jdk.feature() < 25) {
            assertThat(unseen).isCloseTo(10 * MIB, withinPercentage(1));
            assertThat(Heapmon.text("top", run.file("p.pb.gz"))).contains("About 10.0 MiB were allocated unseen");
        }
    }

    static void startLate() throws InterruptedException, IOException {
        Semaphore ready = new Semaphore(0);
        Semaphore go = new Semaphore(0);
        Thread worker = new Thread(() -> {
            Sampled.sink = new Object();
            ready.release();
            go.acquireUninterruptibly();
            allocate(10);
        });
        worker.start();
        ready.acquire();
        HeapMonitor.start("interval=16k");
        go.release();
        worker.join();
        HeapMonitor.dump(Path.of("p.pb.gz"));
    }

    @ParameterizedTest
    @ValueSource(ints = {21, 25})
    void theStacksOfParkedVirtualThreadsAreCountedAndNamed(int feature) {
        Result run = Jvm.on(Jdk.of(feature)).flags("-Xmx512m").agent("interval=64k,view=alloc,file=p.json")
                .scenario(CoverageTest.class, "parkDeep").run().succeeded();
        Report report = Report.read(run.file("p.json"));
        double stacks = coverage(report, "virtual_stack_bytes");
        assertThat(stacks).isGreaterThan(0.8 * run.figure("CARRIERS_ALLOCATED"));
        assertEstimates("rows and stacks", report.totalBytes() + stacks, coverage(report, "allocated_bytes"), 64 << 10, 0);
        assertThat(report.notes()).anyMatch(note -> note.contains("StackChunk"));
    }

    static void parkDeep() throws ReflectiveOperationException, InterruptedException {
        Executor executor = YieldingVirtualThreads.virtualThreads();
        CountDownLatch deep = new CountDownLatch(10_000);
        for (int index = 0; index < 10_000; index++) {
            executor.execute(() -> descend(100, deep));
        }
        deep.await();
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        System.out.println("CARRIERS_ALLOCATED " + Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getClass().getSimpleName().equals("CarrierThread"))
                .mapToLong(thread -> threads.getThreadAllocatedBytes(thread.getId())).sum());
    }

    /** The JVM's state for each virtual thread costs any sampler the same, so only events can add to that. */
    @ParameterizedTest
    @ValueSource(ints = {21, 25})
    void yieldingVirtualThreadsAreCountedRightWithFewEvents(int feature) {
        Result run = Jvm.on(Jdk.of(feature)).flags("-Xmx256m").agent("view=alloc,file=p.json")
                .main(YieldingVirtualThreads.class, 20).run().succeeded();
        Report report = Report.read(run.file("p.json"));
        assertEstimates("task", report.bytesUnder("task"), run.truths().get("task").bytes, 512 << 10, 0);
        assertThat(coverage(report, "events") / (coverage(report, "allocated_bytes") / MIB)).isLessThan(10);
        assertThat((double) coverage(report, "unseen_bytes")).isCloseTo(0, within(4.0 * MIB));
    }

    static long coverage(Report report, String name) {
        return report.stats().getAsJsonObject("coverage").get(name).getAsLong();
    }

    private static long descend(int depth, CountDownLatch deep) {
        if (depth > 0) {
            return descend(depth - 1, deep) * 31 + depth;
        }
        deep.countDown();
        while (true) {
            LockSupport.park();
        }
    }

    private static void allocate(int mebibytes) {
        for (int index = 0; index < mebibytes << 10; index++) {
            Sampled.sink = new byte[1008];
        }
    }
}
