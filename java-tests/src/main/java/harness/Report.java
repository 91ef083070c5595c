package harness;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** A JSON report. */
public final class Report {
    public final JsonObject json;
    public final List<Site> sites;

    Report(JsonObject json) {
        this.json = json;
        this.sites = json.getAsJsonArray("sites").asList().stream().map(Site::new).collect(Collectors.toList());
    }

    public static Report read(Path file) {
        try {
            return new Report(JsonParser.parseString(Files.readString(file)).getAsJsonObject());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public JsonObject stats() {
        return json.getAsJsonObject("stats");
    }

    public List<String> notes() {
        return strings(json, "notes");
    }

    public long totalBytes() {
        return json.getAsJsonObject("total").get("bytes").getAsLong();
    }

    /** The sites with a method of this plain name anywhere in their stack. */
    public List<Site> under(String method) {
        return sites.stream().filter(site -> site.isUnder(method)).collect(Collectors.toList());
    }

    /** Where the method itself made this class. The JVM also makes strings and their bytes there, as it compiles. */
    public List<Site> at(String method, String className) {
        return sites.stream()
                .filter(site -> site.className.equals(className) && site.isAt(method))
                .collect(Collectors.toList());
    }

    public long bytesUnder(String method) {
        return under(method).stream().mapToLong(site -> site.bytes).sum();
    }

    public long objectsUnder(String method) {
        return under(method).stream().mapToLong(site -> site.objects).sum();
    }

    private static boolean isOf(String frame, String method) {
        return frame.contains("." + method + "(") || frame.endsWith("." + method);
    }

    private static List<String> strings(JsonObject holder, String name) {
        return holder.getAsJsonArray(name).asList().stream().map(JsonElement::getAsString).collect(Collectors.toList());
    }

    /** One entry of {@code sites}. */
    public static final class Site {
        public final JsonObject json;
        public final List<String> frames;
        public final String className;
        public final long bytes;
        public final long objects;

        Site(JsonElement element) {
            json = element.getAsJsonObject();
            frames = strings(json, "frames");
            className = json.get("class").getAsString();
            bytes = json.get("bytes").getAsLong();
            objects = json.get("objects").getAsLong();
        }

        /** Of a row by label. Empty if it has none. */
        public String label(String key) {
            JsonElement value = json.getAsJsonObject("labels").get(key);
            return value == null ? "" : value.getAsString();
        }

        public boolean isUnder(String method) {
            return frames.stream().anyMatch(frame -> isOf(frame, method));
        }

        private boolean isAt(String method) {
            return !frames.isEmpty() && isOf(frames.get(0), method);
        }

        @Override
        public String toString() {
            return json.toString();
        }
    }
}
