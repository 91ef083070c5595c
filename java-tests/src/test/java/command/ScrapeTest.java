package command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.gson.Gson;
import com.sun.management.ThreadMXBean;
import dev.heapmon.HeapMonitor;
import dev.heapmon.LabelScope;
import harness.Build;
import harness.Heapmon;
import harness.Http;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** A real JVM's scrapes through Alloy's delta code and the rules of Pyroscope and Parca: agent/reports/tests/stores. */
class ScrapeTest {
    private static final int INTERVAL = 4096;
    private static final int ARRAY_BYTES = 1024;
    private static final int BUFFER_BYTES = 64 << 10;
    private static final int BUFFERS = 40;
    private static final int REQUESTS = 600;
    private static final int ROUNDS = Build.LONG ? 24 : 8;
    private static final List<ByteBuffer> HELD = new ArrayList<>();
    private static volatile byte[] garbage;

    /** Does a round of work for each line of input, and prints how much it has allocated on the heap. */
    static void work(String levels) {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        Scanner input = new Scanner(System.in);
        for (int request = 0; input.hasNextLine(); input.nextLine()) {
            twoLines();
            holdBuffers();
            for (int end = request + REQUESTS; request < end; request++) {
                Thread.currentThread().setName("request-" + request);
                handle(request, Integer.parseInt(levels));
                if (request % 200 == 0) {
                    // Only sites that hold nothing are folded.
                    System.gc();
                    HeapMonitor.sync();
                }
            }
            System.out.println("ALLOCATED " + LongStream.of(threads.getThreadAllocatedBytes(threads.getAllThreadIds())).sum());
        }
    }

    private static void twoLines() {
        for (int array = 0; array < 10_000; array++) {
            if (array % 10 == 0) {
                garbage = new byte[ARRAY_BYTES - 16];
            } else {
                garbage = new byte[ARRAY_BYTES - 16];
            }
        }
    }

    /** The JVM calls malloc from the same line, so it is the label that picks these out. */
    @SuppressWarnings("try")
    private static void holdBuffers() {
        try (LabelScope scope = HeapMonitor.label("pool", "buffers")) {
            for (int buffer = 0; buffer < BUFFERS; buffer++) {
                HELD.add(ByteBuffer.allocateDirect(BUFFER_BYTES));
            }
        }
    }

    @SuppressWarnings("try")
    private static void handle(int request, int levels) {
        try (LabelScope tenant = HeapMonitor.label("tenant", "t" + request % 3);
                LabelScope id = HeapMonitor.label("request", String.valueOf(request))) {
            descend(request, levels);
        }
    }

    /** Each path is a stack of its own. */
    private static void descend(int path, int levels) {
        if (levels == 0) {
            garbage = new byte[32 * ARRAY_BYTES - 16];
        } else if (path % 2 == 0) {
            descend(path / 2, levels - 1);
        } else {
            descend(path / 2, levels - 1);
        }
    }

    private static final class Row {
        String line;
        Map<String, String> labels;
        long allocated;
        long inUse;
    }

    private static final class Stored {
        List<String> broken;
        List<Row> parca;
        List<Row> pyroscope;
        int series;
    }

    /** The scrapes of one address. */
    private static final class Target {
        private final String path;
        private final List<Path> files = new ArrayList<>();
        private List<Stored> stored;

        Target(String path) {
            this.path = path;
        }

        List<Stored> stored() {
            if (stored == null) {
                Path stores = Path.of("../agent/reports/tests/stores").toAbsolutePath();
                String json = new Program(Needs.program("go"), "-C", stores, "run", ".", files).run().succeeded().stdout();
                stored = List.of(new Gson().fromJson(json, Stored[].class));
            }
            return stored;
        }

        Stored last() {
            return stored().get(files.size() - 1);
        }

        /** What Pyroscope has counted as allocated. */
        double counted(Predicate<Row> isWanted) {
            return stored().stream().flatMap(one -> one.pyroscope.stream()).filter(isWanted).mapToLong(row -> row.allocated).sum();
        }
    }

    /** Scrapes after each round, with a new server for the second half. Returns what the JVM allocated from first to last. */
    private static long scrapeRounds(Running jvm, Target... targets) {
        Path folder = Build.newFolder();
        List<Long> allocated = new ArrayList<>();
        for (int rounds : List.of(1 + ROUNDS / 2, ROUNDS / 2)) {
            try (Running server = Heapmon.command("serve", jvm.pid(), "--listen", "127.0.0.1:0").env("TMPDIR", folder).start()) {
                URI base = URI.create(server.awaitLine("Serving on"));
                for (int round = 0; round < rounds; round++) {
                    jvm.send("");
                    allocated.add(Long.valueOf(jvm.awaitLine("ALLOCATED")));
                    for (Target target : targets) {
                        target.files.add(Http.download(base.resolve("debug/pprof/" + target.path)));
                    }
                }
            }
        }
        return allocated.get(ROUNDS) - allocated.get(0);
    }

    private static Running start(String options, int levels) {
        Jvm jvm = Jvm.on(Jdk.newest()).flags("-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");
        String sampling = "interval=" + INTERVAL + ",native=detail,native-interval=" + INTERVAL + ",";
        Running running = jvm.agent(sampling + options).scenario(ScrapeTest.class, "work", levels).start();
        running.await("the agent", () -> Heapmon.command("stats", running.pid()).run().status() == 0);
        return running;
    }

    private static void assertEstimates(String what, double estimate, double truth) {
        System.out.printf("%s: %.0f of %.0f bytes%n", what, estimate, truth);
        assertThat(estimate).as(what).isCloseTo(truth, within(5 * Math.sqrt(truth * INTERVAL)));
    }

    @Test
    void linesTenantsAndNativeMemoryAddUpToTheTruth() {
        Target heap = new Target("allocs");
        Target offHeap = new Target("native");
        try (Running jvm = start("label=host=shop-1", 2)) {
            long truth = scrapeRounds(jvm, heap, offHeap);
            assertEstimates("the heap", heap.counted(row -> "shop-1".equals(row.labels.get("host"))), truth);
        }
        assertThat(List.of(heap, offHeap)).flatMap(Target::stored).flatMap(one -> one.broken).isEmpty();
        assertThat(heap.last().series).isLessThanOrEqualTo(244);

        String[] lines = heap.last().parca.stream().map(row -> row.line).filter(line -> line.contains("twoLines"))
                .distinct().sorted().toArray(String[]::new);
        assertThat(lines).hasSize(2);
        assertEstimates("the light line", heap.counted(row -> row.line.equals(lines[0])), ROUNDS * 1000.0 * ARRAY_BYTES);
        assertEstimates("the heavy line", heap.counted(row -> row.line.equals(lines[1])), ROUNDS * 9000.0 * ARRAY_BYTES);
        for (String tenant : List.of("t0", "t1", "t2")) {
            double counted = heap.counted(row -> row.line.contains("descend") && tenant.equals(row.labels.get("tenant")));
            assertEstimates(tenant, counted, ROUNDS * REQUESTS / 3 * 32.0 * ARRAY_BYTES);
        }
        Predicate<Row> isBuffer = row -> row.labels.containsKey("pool");
        assertEstimates("buffers", offHeap.counted(isBuffer), (double) ROUNDS * BUFFERS * BUFFER_BYTES);
        long held = offHeap.last().parca.stream().filter(isBuffer).mapToLong(row -> row.inUse).sum();
        assertEstimates("buffers in use", held, (ROUNDS + 1.0) * BUFFERS * BUFFER_BYTES);
    }

    @Test
    void atTheMemoryCapNothingIsCountedTwice() {
        Target scrapes = new Target("allocs");
        Target asTheAgentHasThem = new Target("allocs?full=1");
        Target offHeap = new Target("native");
        try (Running jvm = start("memory=2m", 14)) {
            long truth = scrapeRounds(jvm, scrapes, asTheAgentHasThem, offHeap);
            assertThat(List.of(scrapes, offHeap)).flatMap(Target::stored).flatMap(one -> one.broken).isEmpty();
            assertEstimates("at the cap", scrapes.counted(row -> true), truth);
            double twice = asTheAgentHasThem.counted(row -> true);
            System.out.printf("as the agent has them: %.0f bytes%n", twice);
            assertThat(twice).as("the agent did fold history").isGreaterThan(truth + 5 * Math.sqrt(1.0 * truth * INTERVAL));
        }
        long sum = scrapes.last().parca.stream().mapToLong(row -> row.allocated).sum();
        long agents = asTheAgentHasThem.last().parca.stream().mapToLong(row -> row.allocated).sum();
        assertThat(sum).as("to within rounding").isCloseTo(agents, within(100_000L));
    }
}
