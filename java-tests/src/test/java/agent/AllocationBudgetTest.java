package agent;

import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.heapmon.HeapMonitor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** The example in docs/api.md. It runs as a user's test would: in JUnit's own JVM, with only the jar. */
@Isolated("a budget counts what other threads allocate")
class AllocationBudgetTest {
    private final StringBuilder line = new StringBuilder(64);

    @Test
    void appendingAllocatesNothing() {
        Runnable format = () -> line.delete(0, 64).append("order ").append(42);
        format.run();
        HeapMonitor.measure(format).assertBytesAtMost(0);
    }

    @Test
    void formattingBreaksThatBudget() {
        Runnable format = () -> line.delete(0, 64).append(String.format("order %d", 42));
        format.run();
        assertThrows(AssertionError.class, () -> HeapMonitor.measure(format).assertBytesAtMost(0));
    }
}
