package agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import agent.Checks.Check;
import dev.heapmon.Allocations;
import dev.heapmon.HeapMonitor;
import dev.heapmon.Measured;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/** {@code HeapMonitor.measure} on code that has a value, or that hands its work to another thread. */
final class HandOffChecks {
    private static final long WORK_BYTES = 50_000 * 1024L;
    private static final long BUDGET = 10_000;

    @Check
    static void aValueAndACheckedExceptionComeThrough() {
        Measured<byte[]> measured = HeapMonitor.measure(() -> new byte[1008]).assertBytesAtMost(1024);
        assertThat(measured.value()).hasSize(1008);
        assertThat(measured.bytes()).isEqualTo(1024);
        IOException failure = new IOException("from the code");
        assertThatThrownBy(() -> HeapMonitor.measure(() -> {
            throw failure;
        })).isSameAs(failure);
    }

    @Check
    static void theBoxOfAPrimitiveValueIsNotCountedButOthersAre() {
        long[] counter = {1000};
        assertThat(HeapMonitor.measure(() -> counter[0]++).assertBytesAtMost(0).value()).isEqualTo(1000);
        assertThat(HeapMonitor.measure(() -> boxed(counter[0])).objects()).isEqualTo(1);
        Map<Long, Long> map = Map.of(counter[0], 7000L);
        assertThat(HeapMonitor.measure(() -> map.get(counter[0])).objects()).as("the key's box").isEqualTo(1);
    }

    @Check
    static void workOnAnExecutorIsCountedAndItsLineNamed() throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor(task -> new Thread(task, "helper"));
        try {
            pool.submit(HandOffChecks::work).get();
            Allocations measured = HeapMonitor.measure(() -> pool.submit(HandOffChecks::work).get());
            assertCaught(measured);
            assertThat(measured.otherThreads()).containsOnlyKeys("helper");
            assertThatThrownBy(() -> measured.assertObjectsAtMost(10_000)).hasMessageStartingWith("not shown to be within");
            measured.assertBytesAtMost(WORK_BYTES + 100_000);
            assertThat(measured.ignoringThreads("he*r").assertBytesAtMost(100_000).totalBytes()).isEqualTo(measured.bytes());
            assertThat(measured.ignoringThreads("help").otherThreads()).containsOnlyKeys("helper");
        } finally {
            pool.shutdown();
        }
    }

    @Check
    static void workOnAThreadThatHasEndedIsCounted() throws InterruptedException {
        assertCaught(HeapMonitor.measure(() -> {
            Thread thread = new Thread(HandOffChecks::work);
            thread.start();
            thread.join();
            return null;
        }));
    }

    @Check
    static void aThreadThatOverridesItsIdIsNotTakenForAnother() throws Exception {
        FutureTask<Allocations> task = new FutureTask<>(() -> HeapMonitor.measure(() -> new byte[1008]));
        new Thread(task, "disguised") {
            @Override
            @SuppressWarnings("deprecation")
            public long getId() {
                return 1;
            }
        }.start();
        assertThat(task.get().bytes()).isEqualTo(1024);
        assertThat(task.get().otherThreads()).doesNotContainKey("disguised");
    }

    @Check
    static void workThatIsNotWaitedForIsCounted() {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        Runnable work = HandOffChecks::work;
        try {
            for (int round = 0; round < 3; round++) {
                assertCaught(HeapMonitor.measure(() -> pool.execute(work)));
            }
            assertCaught(HeapMonitor.measure(() -> CompletableFuture.runAsync(work)));
            assertCaught(HeapMonitor.measure(() -> pool.submit(() -> {
                Thread.sleep(100);
                work();
                return null;
            })));
        } finally {
            pool.shutdown();
        }
    }

    /** Until it is under way, the JVM has it in native code, and the kernel has it under its parent's name. */
    @Check
    static void aThreadThatHasOnlyJustBeenStartedIsWaitedFor() throws InterruptedException {
        for (int round = 0; round < 300; round++) {
            Thread thread = new Thread(() -> Sampled.sink = new byte[(int) BUDGET], "starter");
            Allocations measured = HeapMonitor.measure(thread::start);
            assertThat(measured.otherThreads().getOrDefault("starter", 0L)).as("round %d", round).isGreaterThan(BUDGET);
            thread.join();
        }
    }

    @Check
    static void aThreadThatComputesInNativeCodeIsWaitedForWhateverItsName() throws InterruptedException {
        byte[] input = new byte[2 << 20];
        new Random(1).nextBytes(input);
        Deflater deflater = new Deflater();
        deflater.setInput(input);
        byte[] output = new byte[2 * input.length];
        Thread thread = new Thread(() -> {
            deflater.deflate(output);
            work();
        }, "r\u00e9sum\u00e9-compressor");
        assertCaught(HeapMonitor.measure(thread::start));
        thread.join();
        deflater.end();
    }

    @Check
    static void aThreadThatIsKeptFromAMonitorHasNotFinished() throws InterruptedException {
        Object monitor = new Object();
        Thread blocked = new Thread(() -> {
            synchronized (monitor) {
                work();
            }
        }, "blocked");
        synchronized (monitor) {
            Allocations measured = HeapMonitor.measure(blocked::start);
            assertThatThrownBy(() -> measured.assertBytesAtMost(1 << 30)).hasMessageContaining("\"blocked\" had not finished");
        }
        blocked.join();
    }

    @Check
    static void aPoolThatHasGoneIdleIsNotTakenForUnfinished() throws Exception {
        for (ExecutorService pool : List.of(new ForkJoinPool(2), Executors.newCachedThreadPool(), Executors.newScheduledThreadPool(1))) {
            HeapMonitor.measure(() -> pool.submit(() -> {}).get()).assertBytesAtMost(1 << 20);
            pool.shutdown();
            assertThat(pool.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
        }
    }

    @Check
    static void workThatDoesNotEndFailsAnyBudgetAndSaysWhy() throws InterruptedException {
        AtomicBoolean isOver = new AtomicBoolean();
        Thread slow = new Thread(() -> {
            while (!isOver.get()) {
                LockSupport.parkNanos(50_000_000);
            }
        }, "slow");
        Allocations measured = HeapMonitor.measure(slow::start);
        isOver.set(true);
        slow.join();
        assertThatThrownBy(() -> measured.assertBytesAtMost(1 << 30)).hasMessageContaining("\"slow\" had not finished");
    }

    @Check
    static void virtualThreadsAreCountedOnceWhicheverSideTheyAreOn() throws Exception {
        if (Runtime.version().feature() < 21) {
            return;
        }
        ExecutorService virtual = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        HeapMonitor.measure(() -> virtual.submit(HandOffChecks::work).get()).assertBytesAtMost(2 * WORK_BYTES);
        assertCaught(HeapMonitor.measure(() -> virtual.submit(HandOffChecks::work).get()));
        Allocations inside = virtual.submit(() -> HeapMonitor.measure(() -> new byte[1 << 20])).get();
        assertThat(inside.ignoringThreads("main").totalBytes()).as("%s", inside).isBetween(1L << 20, (1L << 20) + 100_000);
    }

    private static void assertCaught(Allocations measured) {
        assertThat(measured.totalBytes() - measured.bytes()).as("%s", measured).isBetween(WORK_BYTES, WORK_BYTES + 1_000_000);
        assertThatThrownBy(() -> measured.assertBytesAtMost(BUDGET)).hasMessageStartingWith("over the budget of 10,000 bytes")
                .hasMessageFindingMatch("(?s)other threads allocated.*byte\\[] at agent.HandOffChecks.work\\(");
    }

    private static void work() {
        for (int index = 0; index < WORK_BYTES / 1024; index++) {
            Sampled.sink = new byte[1008];
        }
    }

    private static Long boxed(long number) {
        return number;
    }
}
