package heap;

import static heap.HeapReport.retained;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import harness.Build;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import workloads.BigHeap;

/** Sizes, against what the JVM counted and what another analyser finds. */
class SizesTest {
    private static final String VISUALVM = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar";
    /** Classes with fields or padding that a dump does not show, and the collectors' fillers. */
    private static final String HIDDEN = "java\\.lang\\.(Class|Module|Thread|InternalError|invoke\\..*)"
            + "|.*(Thread|Loader|ReferenceHandler|Filler\\w+|CounterCell).*";

    /** The short form gives each JDK its usual layout, and spreads the others. */
    static List<Arguments> layouts() {
        List<String> others = List.of("-XX:-UseCompressedOops", "-XX:ObjectAlignmentInBytes=16", "-XX:+UseZGC");
        List<Arguments> cases = new ArrayList<>();
        for (Jdk jdk : Jdk.all()) {
            cases.add(Arguments.of(jdk, "-XX:+UseG1GC"));
            for (int turn = 0; turn < others.size(); turn++) {
                if (Build.LONG || jdk == Jdk.all().get((turn + 1) % Jdk.all().size())) {
                    cases.add(Arguments.of(jdk, others.get(turn)));
                }
            }
            if (jdk.feature() >= 24) {
                cases.add(Arguments.of(jdk, "-XX:+UseCompactObjectHeaders"));
                cases.add(Arguments.of(jdk, "-XX:+UseCompactObjectHeaders -XX:-UseCompressedOops"));
            }
        }
        return cases;
    }

    @ParameterizedTest
    @MethodSource("layouts")
    void sizesAreTheJvms(Jdk jdk, String flags) {
        assertSizes(jdk.home(), flags.split(" "));
    }

    @ParameterizedTest
    @ValueSource(strings = {"-XX:+UseCompressedOops", "-XX:-UseCompressedOops"})
    void andOnJava8(String flag) {
        assertSizes(Programs.jdk8(), flag);
    }

    @Test
    void gzipAndGarbageChangeNoHolder() {
        Jdk jdk = Jdk.atLeast(17);
        try (Running jvm = Programs.knownHeap(jdk.home(), "-Xmn150m")) {
            Path packed = jvm.folder().resolve("all.hprof.gz");
            new Program(jdk.tool("jcmd"), jvm.pid(), "GC.heap_dump", "-all", "-gz=1", packed).run().succeeded();
            List<HeapReport> reports = List.of(new HeapReport(packed), new HeapReport(jvm.pid(), "--all"));
            assertThat(new HeapReport(jvm.pid()).json.get("unreachable_bytes").getAsLong()).isLessThan(1_000_000);
            for (HeapReport report : reports) {
                assertHolders(report, jvm);
                assertThat(report.json.get("unreachable_bytes").getAsLong()).isGreaterThan(10_000_000);
            }
        }
    }

    @Test
    void visualVmAgrees() throws Exception {
        Needs.that(Files.exists(Path.of(VISUALVM)), "Debian's visualvm");
        Path dump = Build.newFolder().resolve("big.hprof");
        HeapReport report;
        // The oldest, since that library knows no newer layouts.
        try (Running jvm = Programs.ready(Jvm.on(Jdk.all().get(0)).collector(Collector.SERIAL).main(BigHeap.class, 0.005))) {
            report = new HeapReport(jvm.pid(), "--keep", dump);
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {Path.of(VISUALVM).toUri().toURL()})) {
            Api api = (type, method, target, arguments) -> loader.loadClass("org.graalvm.visualvm.lib.jfluid.heap." + type)
                    .getMethod(method, arguments.length == 0 ? new Class<?>[0] : new Class<?>[] {arguments[0].getClass()})
                    .invoke(target, arguments);
            Object heap = api.call("HeapFactory", "createHeap", null, new File(dump.toString()));
            for (String name : List.of("CustomerStore", "Catalog", "SessionCache", "AuditLog", "Index", "Customer", "Order", "Product")) {
                String fullName = "workloads.BigHeap$" + name;
                long theirs = 0;
                for (Object instance : (List<?>) api.call("JavaClass", "getInstances", api.call("Heap", "getJavaClassByName", heap, fullName))) {
                    theirs += (Long) api.call("Instance", "getRetainedSize", instance);
                }
                JsonObject row = HeapReport.list(report.json, "classes").stream()
                        .filter(found -> found.get("class").getAsString().equals(fullName))
                        .findFirst()
                        .orElseThrow();
                assertThat(retained(row)).as(name).isEqualTo(theirs);
            }
        }
    }

    private interface Api {
        Object call(String type, String method, Object target, Object... arguments) throws Exception;
    }

    private static void assertSizes(Path home, String... flags) {
        try (Running jvm = Programs.knownHeap(home, flags)) {
            HeapReport report = new HeapReport(jvm.pid());
            String histogram = new Program(home.resolve("bin/jcmd"), jvm.pid(), "GC.class_histogram").run().succeeded().stdout();
            assertHolders(report, jvm);

            Map<String, long[]> counted = new HashMap<>();
            histogram.lines().map(line -> line.trim().split("\\s+")).filter(words -> words[0].matches("\\d+:") && words.length > 3)
                    .forEach(words -> counted.put(words[3], new long[] {Long.parseLong(words[1]), Long.parseLong(words[2])}));
            int compared = 0;
            for (JsonObject row : HeapReport.list(report.json, "classes")) {
                String name = row.get("class").getAsString();
                long[] theirs = counted.get(name);
                if (theirs != null && !name.matches(HIDDEN)) {
                    long each = row.get("shallow_bytes").getAsLong() / row.get("objects").getAsLong();
                    assertThat(each).as(name).isEqualTo(theirs[1] / theirs[0]);
                    compared++;
                }
            }
            assertThat(compared).isGreaterThan(100);
        }
    }

    private static void assertHolders(HeapReport report, Running jvm) {
        jvm.finish().succeeded().truths().forEach((name, truth) -> {
            JsonObject holder = report.holder(name.startsWith("[") ? name : "KnownHeap." + name);
            assertThat(retained(holder)).as(holder.toString()).isCloseTo(truth.bytes, withinPercentage(0.2));
            assertThat(holder.get("strength").getAsString()).isEqualTo(name.equals("cache") ? "soft" : "strong");
        });
    }
}
