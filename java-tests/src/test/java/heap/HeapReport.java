package heap;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import harness.Heapmon;
import java.util.List;
import java.util.stream.Collectors;

/** The JSON of {@code heapmon heap}. */
final class HeapReport {
    final JsonObject json;

    HeapReport(Object... arguments) {
        json = Heapmon.json("heap", List.of(arguments));
    }

    static List<JsonObject> list(JsonObject parent, String name) {
        return parent.getAsJsonArray(name).asList().stream().map(JsonElement::getAsJsonObject).collect(Collectors.toList());
    }

    static long retained(JsonObject row) {
        return row.get("retained_bytes").getAsLong();
    }

    /** The largest with this in its path. */
    JsonObject holder(String part) {
        return row("holders", "path", part);
    }

    /** The first row of a list that has this in a field. */
    JsonObject row(String list, String field, String part) {
        List<String> texts = list(json, list).stream().map(row -> row.get(field).getAsString()).collect(Collectors.toList());
        return list(json, list).stream()
                .filter(row -> row.get(field).getAsString().contains(part))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no " + part + " among " + texts.subList(0, Math.min(20, texts.size()))));
    }
}
