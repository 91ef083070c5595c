package leaks;

import harness.Report;
import java.util.List;
import java.util.stream.Collectors;

/** Reads the JSON of {@code heapmon leaks}. */
final class Verdicts {
    private Verdicts() {}

    static String verdict(Report.Site site) {
        return site.json.get("verdict").getAsString();
    }

    static List<Report.Site> growing(Report report) {
        return report.sites.stream().filter(site -> verdict(site).equals("growing")).collect(Collectors.toList());
    }

    static boolean isUnconfirmed(Report.Site site) {
        return !site.json.get("unconfirmed_bytes_per_second").isJsonNull();
    }
}
