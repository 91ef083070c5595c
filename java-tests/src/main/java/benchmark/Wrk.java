package benchmark;

import harness.Needs;
import harness.Program;
import java.net.URI;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** One run of the load generator wrk. */
final class Wrk {
    static final int CONNECTIONS = 16;

    private static final Map<String, Double> MILLIS = Map.of("us", 0.001, "ms", 1.0, "s", 1000.0);

    private final String report;

    Wrk(URI url, int seconds) {
        report = new Program(Needs.program("wrk"), "-t1", "-c" + CONNECTIONS, "-d" + seconds, "--latency", url)
                .run()
                .succeeded()
                .stdout();
    }

    long requests() {
        return Long.parseLong(find("(\\d+) requests in").group(1));
    }

    double requestsPerSecond() {
        return Double.parseDouble(find("Requests/sec: +([\\d.]+)").group(1));
    }

    double p99Millis() {
        MatchResult latency = find("99% +([\\d.]+)(us|ms|s)");
        return Double.parseDouble(latency.group(1)) * MILLIS.get(latency.group(2));
    }

    /** Socket errors, answers that took over two seconds, and error statuses. wrk lists them only if there are any. */
    long lost() {
        return Pattern.compile("(?:connect|read|write|timeout|responses:) (\\d+)")
                .matcher(report)
                .results()
                .mapToLong(count -> Long.parseLong(count.group(1)))
                .sum();
    }

    private MatchResult find(String pattern) {
        return Pattern.compile(pattern).matcher(report).results().findFirst().orElseThrow(() -> new AssertionError(report));
    }
}
