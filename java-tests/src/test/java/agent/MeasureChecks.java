package agent;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import agent.Checks.Check;
import com.sun.management.ThreadMXBean;
import dev.heapmon.Allocations;
import dev.heapmon.HeapMonitor;
import harness.Report;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** {@code HeapMonitor.measure}. */
final class MeasureChecks {
    private static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    /** First by name, so the first round is the JVM's first measurement, and loads classes. */
    @Check
    static void aMeasurementMatchesTheJvmsCountFromTheFirstCall() {
        long thread = Thread.currentThread().getId();
        long[] exact = new long[1];
        for (int round = 0; round < 6; round++) {
            if (round == 3) {
                HeapMonitor.start("");
            }
            Allocations measured = HeapMonitor.measure(() -> {
                long before = THREADS.getThreadAllocatedBytes(thread);
                mixture();
                exact[0] = THREADS.getThreadAllocatedBytes(thread) - before;
            });
            assertThat(measured.bytes()).as("round %d", round).isCloseTo(exact[0], withinPercentage(1));
            assertThat(measured.toString().contains("loading and linking")).as("round %d", round).isEqualTo(round == 0);
        }
    }

    @Check
    static void countsAreExactWhateverWasAllocatedBefore() {
        Runnable code = () -> {
            small(3);
            large(2);
            small(4);
        };
        for (int round = 0; round < 120; round++) {
            if (round == 60) {
                HeapMonitor.start("");
            }
            small(round * 37);
            large(round % 3);
            if (round % 25 == 0) {
                System.gc();
            }
            Allocations measured = HeapMonitor.measure(code);
            assertThat(measured.objects()).as("round %d", round).isEqualTo(9);
            assertThat(measured.bytes()).isEqualTo(7 * 32 + 2 * (1 << 18));
        }
    }

    @Check
    static void sitesEndAtTheMeasuredCode() {
        Allocations.Site site = HeapMonitor.measure(() -> large(3)).sites().get(0);
        assertThat(site.className()).isEqualTo("int[]");
        assertThat(site.objects()).isEqualTo(3);
        assertThat(site.frames().get(0).getMethodName()).isEqualTo("large");
        assertThat(site.frames()).allMatch(frame -> frame.getClassName().startsWith("agent.MeasureChecks"));
        assertThat(HeapMonitor.measure(() -> {}).sites()).isEmpty();
        assertThat(HeapMonitor.isEnabled()).isFalse();
    }

    @Check
    static void aBrokenBudgetListsTheLinesResponsible() {
        small(1);
        Allocations measured = HeapMonitor.measure(() -> {
            small(10);
            large(1);
        });
        measured.assertBytesAtMost(262_464).assertObjectsAtMost(11);
        assertThatThrownBy(() -> measured.assertBytesAtMost(262_463)).isInstanceOf(AssertionError.class)
                .hasMessageStartingWith("over the budget of 262,463 bytes: allocated 262,464 bytes in 11 objects")
                .hasMessageFindingMatch("(?s)1 x int\\[] at \\S+large\\(MeasureChecks.java:\\d+\\).* 10 x byte\\[] at \\S+small");
        assertThatThrownBy(() -> measured.assertObjectsAtMost(10)).hasMessageContaining("budget of 10 objects");
        assertThatIllegalArgumentException().isThrownBy(() -> measured.assertBytesAtMost(-1));
    }

    @Check
    static void anExceptionPassesThroughAndMeasurementsNest() {
        RuntimeException failure = new RuntimeException("from the code");
        assertThatThrownBy(() -> HeapMonitor.measure(() -> {
            throw failure;
        })).isSameAs(failure);

        Allocations[] inner = new Allocations[1];
        Runnable innerCode = () -> large(2);
        Allocations outer = HeapMonitor.measure(() -> {
            large(1);
            inner[0] = HeapMonitor.measure(innerCode);
            large(4);
        });
        assertThat(inner[0].objects()).isEqualTo(2);
        assertThat(outer.sites().stream().filter(site -> site.frames().get(0).getMethodName().equals("large")))
                .extracting(Allocations.Site::objects).containsExactly(4L, 2L, 1L);
    }

    @Check
    static void threadsMeasureAtOnceAndCountOnlyTheirOwn() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        Stream<Callable<Boolean>> tasks = IntStream.range(1, 41)
                .mapToObj(count -> () -> HeapMonitor.measure(() -> small(count * 5)).objects() == count * 5);
        try {
            for (Future<Boolean> isExact : pool.invokeAll(tasks.collect(Collectors.toList()))) {
                assertThat(isExact.get()).isTrue();
            }
        } finally {
            pool.shutdown();
        }
    }

    @Check
    static void totalsOfARunningProfileStayRight() throws IOException {
        HeapMonitor.start("interval=16k,view=alloc");
        for (int round = 0; round < 100; round++) {
            HeapMonitor.measure(() -> inside(100));
            outside(100);
        }
        HeapMonitor.dump(Path.of("measured.json"));
        Report report = Report.read(Path.of("measured.json"));
        assertEstimates("inside", report.bytesUnder("inside"), 10_000 * 1024, 16 << 10, 0);
        assertEstimates("outside", report.bytesUnder("outside"), 10_000 * 1024, 16 << 10, 0.05);
        assertEstimates("all", report.totalBytes(), 20_000 * 1024, 16 << 10, 0.05);
        assertThat(HeapMonitor.interval()).isEqualTo(16 << 10);
    }

    private static void mixture() {
        Map<String, String> map = new TreeMap<>();
        for (int index = 0; index < 200; index++) {
            map.put("key " + index, String.format("%08x", index));
        }
        Sampled.sink = new long[][] {new long[700].clone(), new long[3]};
        Sampled.sink = new int[4][5];
        Sampled.sink = new Exception(map.toString());
    }

    private static void small(int count) {
        for (int index = 0; index < count; index++) {
            Sampled.sink = new byte[16];
        }
    }

    private static void large(int count) {
        for (int index = 0; index < count; index++) {
            Sampled.sink = new int[((1 << 18) - 16) / 4];
        }
    }

    private static void inside(int count) {
        for (int index = 0; index < count; index++) {
            Sampled.sink = new byte[1008];
        }
    }

    private static void outside(int count) {
        for (int index = 0; index < count; index++) {
            Sampled.sink = new byte[1008];
        }
    }
}
