package shop;

import java.util.ArrayDeque;
import java.util.Deque;

/** Prints receipts, and remembers the last few. */
public final class Receipts {
    private static final int REMEMBERED = 10;

    private final Deque<String> recent = new ArrayDeque<>();

    public String print(int items) {
        StringBuilder text = new StringBuilder(items * 8);
        for (int item = 0; item < items; item++) {
            text.append("item ").append(item).append('\n');
        }
        String receipt = text.toString();
        recent.addLast(receipt);
        if (recent.size() > REMEMBERED) {
            recent.removeFirst();
        }
        return receipt;
    }
}
