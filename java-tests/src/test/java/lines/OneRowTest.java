package lines;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Running;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** One line of the user's is one row, whatever lies beneath it. */
@Execution(ExecutionMode.CONCURRENT)
class OneRowTest {
    private static final byte[] TEMPLATE = new byte[1000];
    private static final List<byte[]> KEPT = new ArrayList<>();
    private static final int PROFILES = Build.LONG ? 2000 : 300;
    private static volatile Object sink;

    @Test
    void aLeakThroughCloneIsOneGrowingRow() {
        Path profile = Jvm.on(Jdk.newest()).flags("-Xmn8m", "-Xbatch").agent("interval=32k,gc,file=p.pb.gz")
                .scenario(OneRowTest.class, "leakClones").run().succeeded().file("p.pb.gz");
        List<Report.Site> rows = arraysUnder("keep", Heapmon.report("leaks", profile));
        assertThat(rows).singleElement().matches(row -> verdict(row).equals("growing"));
        assertThat(arraysUnder("keep", Heapmon.report("top", profile))).hasSize(1);
    }

    static void leakClones() throws InterruptedException {
        for (int tick = 0; tick < 1500; tick++) {
            for (int i = 0; i < 10; i++) {
                keep();
            }
            for (int i = 0; i < 100; i++) {
                sink = new long[125];
            }
            Thread.sleep(5);
        }
    }

    private static void keep() {
        KEPT.add(TEMPLATE.clone());
    }

    @Test
    void aFullCacheOfJsonTreesIsOneRowThatDoesNotGrow() {
        try (Running jvm = Jvm.on(Jdk.newest()).agent("").scenario(OneRowTest.class, "cacheProfiles", PROFILES).start()) {
            jvm.awaitLine("READY");
            List<String> rows = Heapmon.text("top", jvm.pid(), "--gc").lines().dropWhile(line -> !line.contains("BYTES")).collect(Collectors.toList());
            assertThat(rows.get(1)).containsPattern("ProfileService.load\\(OneRowTest.java:\\d+\\) +\\w+\\.\\S+ \\+\\d");
            assertThat(rows).noneMatch(row -> row.contains("com.fasterxml"));

            List<Report.Site> findings = Heapmon.report("leaks", jvm.pid(), "--gc", "--filter", "readTree").sites;
            assertThat(findings).singleElement().matches(row -> row.json.get("line").getAsString().contains("ProfileService.load("));
            assertThat(verdict(findings.get(0))).isNotEqualTo("growing");
        }
    }

    /** The cache fills fast, and then turns over slowly. */
    static void cacheProfiles(String size) throws InterruptedException, IOException {
        int profiles = Integer.parseInt(size);
        ProfileService service = new ProfileService(profiles);
        for (int id = 0; id < profiles * 5 / 4; id++) {
            service.cache.get(id, service::load);
            Thread.sleep(id < profiles ? 2 : 100);
        }
        System.out.println("READY");
        System.in.read();
        sink = service;
    }

    private static List<Report.Site> arraysUnder(String method, Report report) {
        return report.under(method).stream().filter(site -> site.className.equals("byte[]") && site.bytes > 1 << 18).collect(Collectors.toList());
    }

    private static String verdict(Report.Site site) {
        return site.json.get("verdict").getAsString();
    }

    private static final class ProfileService {
        private final ObjectMapper mapper = new ObjectMapper();
        private final Cache<Integer, JsonNode> cache;

        ProfileService(int size) {
            cache = Caffeine.newBuilder().maximumSize(size).build();
        }

        JsonNode load(int id) {
            String events = IntStream.range(0, 150)
                    .mapToObj(event -> "{\"user\":" + id + ",\"message\":\"event number " + event + "\",\"tags\":[\"a\",\"bb\"]}")
                    .collect(Collectors.joining(",", "[", "]"));
            try {
                return mapper.readTree(events);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
