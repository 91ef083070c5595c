package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.heapmon.HeapMonitor;
import dev.heapmon.junit.AllocationBudget;
import dev.heapmon.junit.RetainsNothing;
import org.junit.jupiter.api.Test;

class ReceiptsTest {
    private final Receipts receipts = new Receipts();

    @Test
    @AllocationBudget(bytes = 2_000)
    void aReceiptIsCheap() {
        receipts.print(100);
    }

    @Test
    @RetainsNothing
    void oldReceiptsAreForgotten() {
        receipts.print(100);
    }

    @Test
    void onlyThePrintingIsMeasured() {
        receipts.print(1);
        String receipt = HeapMonitor.measure(() -> receipts.print(1)).assertBytesAtMost(200).value();
        assertEquals("item 0\n", receipt);
    }
}
