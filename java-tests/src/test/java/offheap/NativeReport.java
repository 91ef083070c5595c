package offheap;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import harness.Heapmon;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What {@code heapmon native --json} gives. */
final class NativeReport {
    final JsonObject json;

    NativeReport(Object source) {
        this(Heapmon.json("native", source));
    }

    NativeReport(JsonObject json) {
        this.json = json;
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

    long charged(String part) {
        return objects(ledger().getAsJsonObject("container"), "lines")
                .filter(line -> line.get("part").getAsString().equals(part))
                .mapToLong(line -> line.get("bytes").getAsLong())
                .sum();
    }

    Stream<JsonObject> jvmParts() {
        return objects(now(), "jvm_parts");
    }

    /** What a part of the JVM has from malloc or has committed. */
    long jvmPart(String name) {
        return jvmParts()
                .filter(part -> part.get("name").getAsString().equals(name))
                .mapToLong(part -> part.get("malloc_bytes").getAsLong() + part.get("committed_bytes").getAsLong())
                .sum();
    }

    /** Their kinds, the worst first. */
    List<String> findings() {
        return objects(json, "findings").map(finding -> finding.get("kind").getAsString()).collect(Collectors.toList());
    }

    String stopReason() {
        return json.get("stop_reason").getAsString();
    }

    void assertLedgerExplains() {
        long unexplained = ledger().get("unexplained_bytes").getAsLong();
        long explained = objects(ledger(), "lines").mapToLong(line -> line.get("bytes").getAsLong()).sum();
        assertThat(explained + unexplained).isEqualTo(resident());
        assertThat(unexplained).as("unexplained in %s", ledger()).isLessThan(resident() * 3 / 100);
    }

    private JsonObject now() {
        return json.getAsJsonObject("now");
    }

    JsonObject ledger() {
        return now().getAsJsonObject("ledger");
    }

    private static Stream<JsonObject> objects(JsonObject holder, String name) {
        return holder.getAsJsonArray(name).asList().stream().map(JsonElement::getAsJsonObject);
    }
}
