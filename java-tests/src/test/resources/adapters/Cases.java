package cases;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.heapmon.junit.AllocationBudget;
import dev.heapmon.junit.RetainsNothing;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests as a user writes them. Those whose names begin with "fails" must. */
class Cases {
    /** Its thread is older than the agent. */
    static final ExecutorService POOL = Executors.newSingleThreadExecutor(task -> new Thread(task, "pooled"));
    static final List<Object> LISTENERS = new ArrayList<>();
    static final StringBuilder LOG = new StringBuilder();
    static volatile Object sink;

    final Map<Integer, byte[]> cache = new HashMap<>();
    int runs;

    @BeforeAll
    static void startPool() throws Exception {
        POOL.submit(() -> {}).get();
    }

    @AfterAll
    static void endPool() {
        POOL.shutdown();
    }

    @Test
    @AllocationBudget(bytes = 1024, objects = 1)
    void passesExactlyAtItsBudget() {
        sink = new byte[1008];
    }

    @Test
    @AllocationBudget(bytes = 1023)
    void failsOneByteOver() {
        sink = new byte[1008];
    }

    @Test
    @AllocationBudget(bytes = 0, warmups = 2)
    void passesWithNothingAfterWarmUps() {
        sink = cache.computeIfAbsent(1, key -> "constant".getBytes());
    }

    @Test
    @AllocationBudget(bytes = 2000)
    void passesRunningOnceWithClassLoadingLeftOut() {
        assertEquals(1, ++runs);
        sink = java.time.LocalDate.of(2000, 1, 1);
    }

    @Test
    @AllocationBudget(bytes = 1 << 20)
    void failsByItsOwnAssertion() {
        assertEquals(1, 2, "its own");
    }

    @Test
    @AllocationBudget(bytes = 10_000)
    void failsOnAnExecutor() throws Exception {
        POOL.submit(Cases::fiftyMegabytes).get();
    }

    @Test
    @AllocationBudget(bytes = 10_000, ignoringThreads = "pool*")
    void passesWithThatThreadIgnored() throws Exception {
        POOL.submit(Cases::fiftyMegabytes).get();
    }

    @Test
    @AllocationBudget
    void failsWithNoBudget() {}

    @TestFactory
    @AllocationBudget(bytes = 0)
    List<DynamicTest> failsAsAFactory() {
        return List.of(DynamicTest.dynamicTest("unchecked", Cases::fiftyMegabytes));
    }

    @Test
    @RetainsNothing
    void passesWithGarbageALastValueAndACacheThatFills() {
        for (int index = 0; index < 200; index++) {
            sink = "item " + index;
        }
        cache.put(runs++ % 40, new byte[100]);
    }

    @Test
    @RetainsNothing
    @AllocationBudget(bytes = 1024)
    void passesWithBoth() {
        sink = new byte[1008];
    }

    @Test
    @RetainsNothing
    void failsWithOneSmallObjectInTenRuns() {
        if (runs++ % 10 == 0) {
            cache.put(runs, new byte[200]);
        }
    }

    @Test
    @RetainsNothing
    void failsWithAnArrayThatDoubles() {
        LOG.append("one more line");
    }

    @Test
    @RetainsNothing
    void failsWithALeakOnAnOldThread() throws Exception {
        POOL.submit(() -> LISTENERS.add(new long[500])).get();
    }

    static void fiftyMegabytes() {
        for (int index = 0; index < 50; index++) {
            sink = new byte[1_000_000];
        }
    }

    @Nested
    @AllocationBudget(bytes = 100)
    class OnTheClass {
        @ParameterizedTest
        @ValueSource(ints = 1000)
        void failsWithAParameter(int size) {
            sink = new byte[size];
        }

        @Test
        @AllocationBudget(bytes = 2000)
        void passesByItsOwnBudget() {
            sink = new byte[1000];
        }
    }
}
