package stress;

import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** What the runs of a test class that passed have been through. It is printed after the last. */
final class Counts implements AfterAllCallback {
    private final Map<String, Long> counts = new LinkedHashMap<>();

    synchronized void add(String what, double count) {
        counts.merge(what, (long) count, Long::sum);
    }

    @Override
    public synchronized void afterAll(ExtensionContext context) {
        counts.forEach((what, count) -> System.out.printf("stress: %,12d %s%n", count, what));
    }
}
