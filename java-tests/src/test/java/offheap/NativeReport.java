package offheap;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import harness.Heapmon;
import java.util.stream.Stream;

/** What {@code heapmon native --json} gives. */
final class NativeReport {
    final JsonObject json;

    NativeReport(Object source) {
        json = Heapmon.json("native", source);
    }

    /** A category's figure, or zero if there is no such category. */
    long figure(String category, String name) {
        return objects(now(), "categories")
                .filter(found -> found.get("name").getAsString().equals(category))
                .mapToLong(found -> found.get(name).getAsLong())
                .sum();
    }

    long resident() {
        return ledger().get("resident_bytes").getAsLong();
    }

    /** The ledger's lines of that area whose name starts so. */
    long resident(String area, String name) {
        return objects(ledger(), "lines")
                .filter(line -> line.get("area").getAsString().equals(area))
                .filter(line -> line.get("name").getAsString().startsWith(name))
                .mapToLong(line -> line.get("bytes").getAsLong())
                .sum();
    }

    String stopReason() {
        return json.get("stop_reason").getAsString();
    }

    void assertLedgerExplains() {
        long unexplained = ledger().get("unexplained_bytes").getAsLong();
        long explained = objects(ledger(), "lines").mapToLong(line -> line.get("bytes").getAsLong()).sum();
        assertThat(explained + unexplained).isEqualTo(resident());
        assertThat(unexplained).as("unexplained in %s", ledger()).isLessThan(resident() / 20);
    }

    private JsonObject now() {
        return json.getAsJsonObject("now");
    }

    private JsonObject ledger() {
        return now().getAsJsonObject("ledger");
    }

    private static Stream<JsonObject> objects(JsonObject holder, String name) {
        return holder.getAsJsonArray(name).asList().stream().map(JsonElement::getAsJsonObject);
    }
}
