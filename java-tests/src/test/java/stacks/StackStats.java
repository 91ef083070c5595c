package stacks;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.JsonParser;
import harness.Result;
import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.Map;

/** What the agent's stats say about stack capture. */
public final class StackStats {
    /** The agent's option that writes what {@link #of} reads. */
    public static final String FILE = "file=stats.json";

    public String path;
    public String reason;
    public long walked;
    public long verified;
    public long mismatches;
    public Map<String, Long> fallbacks;

    public static StackStats of(Result run) {
        try (Reader file = Files.newBufferedReader(run.succeeded().file("stats.json"))) {
            return new Gson().fromJson(
                    JsonParser.parseReader(file).getAsJsonObject().getAsJsonObject("stats").get("stacks"), StackStats.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The walker took and compared at least so many stacks, and left some to the JVM only for these causes. */
    public static StackStats assertAllAgree(Result run, long leastStacks, String... causes) {
        StackStats stats = of(run);
        assertThat(stats.mismatches).as(run::toString).isZero();
        assertThat(stats.path).as(stats.reason).isEqualTo("walker");
        assertThat(stats.verified).as(run::toString).isGreaterThan(leastStacks);
        assertThat(stats.fallbacks.keySet()).as(run::toString).isSubsetOf(causes);
        return stats;
    }
}
