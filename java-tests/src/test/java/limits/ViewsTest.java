package limits;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.heapmon.HeapMonitor;
import dev.heapmon.LabelScope;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import harness.Running;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Classes, threads and direct buffers in a program that lives. */
class ViewsTest {
    private static final List<String> VIEWS = List.of("classes", "threads", "direct");
    private static final int KEPT = 40;
    private static final int STACK_BYTES = 512 << 10;
    private static final int BUFFER_BYTES = 8192;
    private static final List<Object> HELD = new ArrayList<>();

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void eachIsCountedExactlyUntilItIsGone(Jdk jdk) {
        try (Running jvm = Jvm.on(jdk).agent("stacks=verify").scenario(ViewsTest.class, "obey").start()) {
            order(jvm, "keep");
            order(jvm, "drop");
            jvm.await("the cleaner", () -> Heapmon.report("top", jvm.pid(), "--gc", "--view", "direct").objectsUnder("drop") == 0);
            assertKept(jvm.pid(), KEPT);
            assertThat(top(jvm.pid(), "threads").under("keep")).singleElement().extracting(site -> site.className).isEqualTo("kept-#");
            assertThat(top(jvm.pid(), "classes").under("keep")).allMatch(site -> site.className.endsWith("PluginLoader"));
            assertThat(Heapmon.text("top", jvm.pid(), "--view", "classes")).containsPattern("ViewsTest.keep.*PluginLoader.define");
            assertThat(Heapmon.json("stats", jvm.pid()).getAsJsonObject("stacks").get("mismatches").getAsLong()).isZero();
            Result run = jvm.finish().succeeded();
            assertThat(run.stdout().replace("DONE\n", "") + run.stderr()).isEmpty();
        }
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void anAttachSaysWhatCameBeforeIt(Jdk jdk) {
        try (Running jvm = Jvm.on(jdk).scenario(ViewsTest.class, "obey").start()) {
            for (int round = 1; round <= 2; round++) {
                order(jvm, "keep");
                Heapmon.text("attach", jvm.pid());
                order(jvm, "keep");
                assertKept(jvm.pid(), KEPT);
                int earlier = (2 * round - 1) * KEPT;
                assertThat(before(top(jvm.pid(), "threads"), "kept-#")).isEqualTo(earlier);
                assertThat(before(top(jvm.pid(), "classes"), Things.PluginLoader.class.getName())).isEqualTo(earlier);
                assertThat(top(jvm.pid(), "direct").notes()).anyMatch(note -> note.matches(".*in no row: direct buffers then held \\d+ KiB."));
                Heapmon.text("stop", jvm.pid());
            }
            order(jvm, "keep");
            assertKept(jvm.pid(), KEPT);
            assertThat(jvm.finish().succeeded().stdout().replace("DONE\n", "")).isEmpty();
        }
    }

    @Test
    void theyAreSavedAndCanBeComparedAndAddedUp() {
        try (Running jvm = Jvm.on(Jdk.newest()).agent("").scenario(ViewsTest.class, "obey").start();
                Running other = Jvm.on(Jdk.newest()).agent("").scenario(ViewsTest.class, "obey").start()) {
            Path saved = jvm.folder().resolve("saved.pb.gz");
            Path sum = jvm.folder().resolve("sum.pb.gz");
            order(jvm, "keep");
            order(other, "keep");
            Heapmon.text("dump", jvm.pid(), "-o", saved);
            order(jvm, "keep");
            Heapmon.text("merge", jvm.pid(), other.pid(), "-o", sum);
            assertKept(saved, KEPT);
            assertKept(sum, 3 * KEPT);
            for (String view : VIEWS) {
                assertThat(Heapmon.report("diff", saved, jvm.pid(), "--view", view).objectsUnder("keep")).as(view).isEqualTo(KEPT);
            }
        }
    }

    @Test
    void leaksTellsWhatPilesUpFromWhatIsReplacedOrStays() {
        try (Running jvm = Jvm.on(Jdk.newest()).collector(Collector.G1).agent("").scenario(ViewsTest.class, "serve").start()) {
            jvm.awaitLine("READY");
            jvm.await("three verdicts", () -> growing(Heapmon.json("leaks", jvm.pid(), "--gc")).containsAll(VIEWS));
            JsonObject report = Heapmon.json("leaks", jvm.pid(), "--gc");
            for (String view : VIEWS) {
                List<String> lines = report.getAsJsonObject(view).getAsJsonArray("sites").asList().stream()
                        .map(JsonElement::getAsJsonObject)
                        .filter(site -> site.get("verdict").getAsString().equals("growing"))
                        .map(site -> site.get("line").getAsString())
                        .collect(Collectors.toList());
                assertThat(lines).as(view).singleElement().asString().contains("ViewsTest.leak(");
            }
            assertThat(Heapmon.text("leaks", jvm.pid(), "--gc").lines().findFirst().orElseThrow()).contains("hold threads is growing");
        }
    }

    @Test
    void eachHasTheLabelsOfTheThreadThatMadeIt() {
        Result run = Jvm.on(Jdk.newest()).agent("file=p.pb.gz").scenario(ViewsTest.class, "serveTenants").run().succeeded();
        for (String view : VIEWS) {
            assertThat(Heapmon.report("top", run.file("p.pb.gz"), "--view", view, "--label", "tenant=acme").objectsUnder("keep")).as(view).isOne();
        }
    }

    @Test
    void withPlainJvmtiNoMethodIsReboundAndTheViewsSaySo() {
        Jvm jvm = Jvm.on(Jdk.newest()).flags("-Xlog:class+load").agent("sampler=jvmti,file=p.pb.gz");
        Result run = jvm.scenario(ViewsTest.class, "serveTenants").run().succeeded();
        assertThat(run.stdout()).contains("PluginLoader").doesNotContain("Rebinder");
        assertThat(top(run.file("p.pb.gz"), "classes").objectsUnder("keep")).isEqualTo(2);
        for (String view : List.of("threads", "direct")) {
            assertThat(top(run.file("p.pb.gz"), view).notes()).anyMatch(note -> note.endsWith("are not seen, since sampler=jvmti was given."));
        }
    }

    /** The bounds are five standard deviations of the estimate's own. */
    @Test
    void veryManyAreSampledWithinTheCap() {
        Result run = Jvm.unchecked(Jdk.newest()).agent("memory=4m,file=p.pb.gz").scenario(ViewsTest.class, "flood").run().succeeded();
        for (String view : List.of("classes", "direct")) {
            Report.Site line = Heapmon.report("top", run.file("p.pb.gz"), "--view", view, "--by", "line", "--filter", "flood").sites.get(0);
            long samples = line.json.get("samples").getAsLong();
            assertThat(samples).as(view).isBetween(25L, 500L);
            assertThat(line.objects / run.figure(view)).as(view).isBetween(1 - 5 / Math.sqrt(samples), 1 + 5 / Math.sqrt(samples));
        }
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theSizeOfRealClassesIsNearTheJvmsFigure(Jdk jdk) {
        Result run = Jvm.on(jdk).flags("-Xint").agent("file=p.pb.gz").scenario(ViewsTest.class, "loadLibrary").run().succeeded();
        Report report = Heapmon.report("top", run.file("p.pb.gz"), "--view", "classes", "--filter", "URLClassLoader", "--by", "class");
        long bytes = report.sites.stream().filter(site -> site.className.equals("java.net.URLClassLoader")).mapToLong(site -> site.bytes).sum();
        assertThat(bytes / run.figure("metaspace")).isBetween(0.7, 1.3);
    }

    static void obey() throws IOException, InterruptedException {
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String order; (order = orders.readLine()) != null; System.out.println("DONE")) {
            for (int index = 0; index < KEPT; index++) {
                if (order.equals("keep")) {
                    keep(index);
                } else {
                    drop();
                }
            }
        }
    }

    static void serve() throws InterruptedException {
        Deque<Object[]> sessions = new ArrayDeque<>();
        for (int index = 0; index < 3 * KEPT; index++) {
            keep(index);
        }
        System.out.println("READY");
        while (true) {
            leak();
            sessions.add(openSession());
            if (sessions.size() > 10) {
                ((Thread) sessions.remove()[0]).interrupt();
            }
            Thread.sleep(40);
        }
    }

    @SuppressWarnings("try")
    static void serveTenants() {
        for (String tenant : List.of("acme", "zenith")) {
            try (LabelScope scope = HeapMonitor.label("tenant", tenant)) {
                keep(0);
            }
        }
    }

    static void flood() {
        for (int index = 0; index < 100_000; index++) {
            HELD.add(ByteBuffer.allocateDirect(64));
        }
        for (int index = 0; index < 5000; index++) {
            HELD.add(new Things.PluginLoader().define());
        }
        System.out.println("direct 100000\nclasses 5000");
    }

    /** Twice, so that what the first time loads of the JDK is not counted. */
    static void loadLibrary() throws Exception {
        var pools = ManagementFactory.getMemoryPoolMXBeans();
        var metaspace = pools.stream().filter(pool -> pool.getName().equals("Metaspace")).findFirst().orElseThrow();
        java.net.URL jar = JsonObject.class.getProtectionDomain().getCodeSource().getLocation();
        long used = 0;
        for (int round = 0; round < 2; round++) {
            long before = metaspace.getUsage().getUsed();
            ClassLoader loader = new java.net.URLClassLoader(new java.net.URL[] {jar}, ClassLoader.getPlatformClassLoader());
            HELD.add(loader);
            try (var file = new java.util.jar.JarFile(Path.of(jar.toURI()).toFile())) {
                for (var entry : java.util.Collections.list(file.entries())) {
                    if (entry.getName().matches("com/.*\\.class")) {
                        loader.loadClass(entry.getName().replace(".class", "").replace('/', '.')).getDeclaredFields();
                    }
                }
            }
            used = metaspace.getUsage().getUsed() - before;
        }
        System.out.println("metaspace " + 2 * used);
    }

    private static void keep(int index) {
        Things.sleeper("kept-" + index, STACK_BYTES).start();
        HELD.add(new Things.PluginLoader().define());
        HELD.add(ByteBuffer.allocateDirect(BUFFER_BYTES));
    }

    private static void drop() throws InterruptedException {
        Thread thread = new Thread("dropped");
        thread.start();
        thread.join();
        new Things.PluginLoader().define();
        ByteBuffer.allocateDirect(BUFFER_BYTES);
    }

    private static void leak() {
        Things.sleeper("leaked", STACK_BYTES).start();
        HELD.add(new Things.PluginLoader().define());
        HELD.add(ByteBuffer.allocateDirect(BUFFER_BYTES));
    }

    private static Object[] openSession() {
        Thread thread = Things.sleeper("session", STACK_BYTES);
        thread.start();
        return new Object[] {thread, new Things.PluginLoader().define(), ByteBuffer.allocateDirect(BUFFER_BYTES)};
    }

    private static void order(Running jvm, String order) {
        jvm.send(order);
        jvm.awaitLine("DONE");
    }

    private static Report top(Object source, String view) {
        return Heapmon.report("top", source, "--view", view);
    }

    private static void assertKept(Object source, long count) {
        for (String view : VIEWS) {
            Report report = top(source, view);
            assertThat(List.of(report.objectsUnder("keep"), report.objectsUnder("drop"))).as(view).containsExactly(count, 0L);
            if (!view.equals("classes")) {
                assertThat(report.bytesUnder("keep")).as(view).isEqualTo(count * (view.equals("threads") ? STACK_BYTES : BUFFER_BYTES));
            }
        }
    }

    private static long before(Report report, String className) {
        return report.sites.stream()
                .filter(site -> site.className.equals(className) && site.frames.equals(List.of("[before sampling began]")))
                .mapToLong(site -> site.objects)
                .sum();
    }

    private static List<String> growing(JsonObject report) {
        return report.getAsJsonArray("growing").asList().stream().map(JsonElement::getAsString).collect(Collectors.toList());
    }
}
