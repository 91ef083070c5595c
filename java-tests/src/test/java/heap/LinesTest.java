package heap;

import static heap.HeapReport.list;
import static heap.HeapReport.retained;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Holder to line: with the agent on, each holder names the lines that made what it retains. */
class LinesTest {
    private static final int INTERVAL = 16 << 10;
    private static final int COUNT = 8000;

    static final List<Object> orders = new ArrayList<>(2 * COUNT);
    static final List<Object> pictures = new ArrayList<>(COUNT);
    /** Humongous under G1, where the agent has no reference to them. */
    static final List<Object> films = new ArrayList<>();
    static Object garbage;

    static List<Arguments> cases() {
        List<Arguments> cases = new ArrayList<>();
        Jdk.all().forEach(jdk -> cases.add(Arguments.of(jdk, Collector.G1)));
        List<Collector> others = Build.LONG ? List.of(Collector.SERIAL, Collector.PARALLEL, Collector.ZGC, Collector.SHENANDOAH) : List.of(Collector.ZGC);
        others.forEach(collector -> cases.add(Arguments.of(Jdk.newest(), collector)));
        return cases;
    }

    static void fill() throws IOException {
        for (int i = 0; i < COUNT; i++) {
            orders.add(order());
            orders.add(invoice());
            pictures.add(picture());
            garbage = scrap();
        }
        for (int i = 0; i < 10; i++) {
            films.add(film());
            films.add(reel());
            garbage = outtake();
        }
        garbage = null;
        System.out.println("READY");
        System.in.read();
    }

    static Object order() {
        return new byte[1500];
    }

    static Object invoice() {
        return new long[62];
    }

    static Object picture() {
        return new byte[1000];
    }

    static Object scrap() {
        return new byte[1000];
    }

    static Object film() {
        return new byte[1 << 20];
    }

    static Object reel() {
        return new String[1 << 18];
    }

    static Object outtake() {
        return new byte[1 << 20];
    }

    @ParameterizedTest
    @MethodSource("cases")
    void sitesExplainEachHolderAndNameNoOtherLine(Jdk jdk, Collector collector) {
        try (Running jvm = start(Jvm.on(jdk).collector(collector))) {
            Path kept = Build.newFolder().resolve("kept.hprof");
            HeapReport report = new HeapReport(jvm.pid(), "--keep", kept);
            assertLines(report.holder("LinesTest.orders"), Map.of("order", COUNT * 1520L, "invoice", COUNT * 512L));
            assertLines(report.holder("LinesTest.pictures"), Map.of("picture", COUNT * 1016L));
            // Under generational ZGC the agent follows only a few large objects.
            if (collector != Collector.ZGC) {
                assertLines(report.holder("LinesTest.films"), Map.of("film", 10L << 20, "reel", 10L << 20));
            }
            assertThat(retained(report.holder("LinesTest.pictures"))).isCloseTo(COUNT * 1020L, withinPercentage(1));
            // The agent's references are no roots in the file either.
            assertThat(retained(new HeapReport(kept).holder("LinesTest.orders"))).isEqualTo(retained(report.holder("LinesTest.orders")));
            jvm.finish().succeeded();
        }
    }

    @Test
    void theSamplesAreHeldOnlyWhileTheCommandIsThereAndStatsAreAnsweredMeanwhile() {
        try (Running jvm = start(Jvm.on(Jdk.newest()))) {
            long usual = globalReferences(jvm);
            assertThat(Heapmon.text("heap", jvm.pid())).containsPattern("MiB ± .* from heap.LinesTest.order\\(LinesTest.java:\\d+\\)");
            jvm.await("the release", () -> globalReferences(jvm) < usual + 100);

            String client = "import socket, sys\n"
                    + "agent = socket.socket(socket.AF_UNIX)\n"
                    + "agent.connect(sys.argv[1])\n"
                    + "agent.sendall(b'{\"protocol\":1,\"version\":\"0\",\"message\":{\"verb\":\"pin\"}}\\n')\n"
                    + "reply = agent.makefile('rb')\n"
                    + "reply.read(int(reply.readline().split(b':')[-1].strip(b'}\\n')))\n"
                    + "print('READY', flush=True)\n"
                    + "sys.stdin.read()\n";
            try (Running command = Programs.ready(new Program(Needs.program("python3"), "-c", client, "/tmp/.heapmon-" + jvm.pid()))) {
                Heapmon.text("stats", jvm.pid());
                assertThat(globalReferences(jvm)).isGreaterThan(usual + 1000);
                command.signal("KILL");
                jvm.await("the release", () -> globalReferences(jvm) < usual + 100);
            }
        }
    }

    /** Every such array is a sample, and those that have died since the last collection fill the rest of the heap. */
    @ParameterizedTest
    @EnumSource(names = {"SERIAL", "PARALLEL"})
    void samplesThatAreGarbageAreNotKeptForTheDump(Collector collector) {
        Jvm command = Jvm.on(Jdk.newest()).collector(collector).flags("-Xms60m", "-Xmx60m", "-XX:+ExitOnOutOfMemoryError").agent("");
        try (Running jvm = Programs.scenario(command, LinesTest.class, "churn")) {
            for (int round = 0; round < (Build.LONG ? 30 : 3); round++) {
                HeapReport report = new HeapReport(jvm.pid());
                assertThat(list(report.holder("LinesTest.pictures"), "sites")).isNotEmpty();
                // One array may be on its way to the program. Parallel also leaves dead ones where they lie.
                if (collector == Collector.SERIAL) {
                    assertThat(report.json.get("unreachable_bytes").getAsLong()).isLessThan(5_000_000);
                }
            }
            jvm.finish().succeeded();
        }
    }

    static void churn() throws Exception {
        for (int i = 0; i < 3600; i++) {
            pictures.add(new byte[10_000]);
        }
        Thread churner = new Thread(() -> {
            while (true) {
                garbage = new byte[4_000_000];
                LockSupport.parkNanos(2_000_000);
            }
        });
        churner.setDaemon(true);
        churner.start();
        System.out.println("READY");
        System.in.read();
    }

    private static Running start(Jvm jvm) {
        return Programs.scenario(jvm.flags("-Xmx256m").agent("interval=" + INTERVAL), LinesTest.class, "fill");
    }

    private static long globalReferences(Running jvm) {
        String threads = new Program(Jdk.newest().tool("jcmd"), jvm.pid(), "Thread.print").run().succeeded().stdout();
        Matcher count = Pattern.compile("JNI global refs: (\\d+)").matcher(threads);
        assertThat(count.find()).isTrue();
        return Long.parseLong(count.group(1));
    }

    private static void assertLines(JsonObject holder, Map<String, Long> truths) {
        Map<String, Long> found = new TreeMap<>();
        for (JsonObject site : list(holder, "sites")) {
            String frame = site.getAsJsonArray("frames").get(0).getAsString();
            // The list's own array may be a sample too.
            if (!site.get("class").getAsString().equals("java.lang.Object[]")) {
                found.merge(frame.replaceAll(".*\\.(\\w+)\\(.*", "$1"), site.get("bytes").getAsLong(), Long::sum);
            }
        }
        assertThat(found.keySet()).isEqualTo(truths.keySet());
        truths.forEach((method, bytes) -> assertThat(found.get(method)).as(method).isCloseTo(bytes, fiveDeviations(bytes)));
        assertThat(holder.get("sampled_bytes").getAsLong()).isCloseTo(retained(holder), fiveDeviations(retained(holder)));
    }

    private static Offset<Long> fiveDeviations(long bytes) {
        return within(5 * (long) Math.sqrt((double) bytes * INTERVAL));
    }
}
