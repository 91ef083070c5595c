package agent;

import static agent.Sampled.SELDOM;
import static agent.Sampled.at;
import static agent.Sampled.exactly;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import agent.Checks.Check;
import dev.heapmon.HeapMonitor;
import dev.heapmon.Trace;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What one trace says. */
final class TraceChecks {
    private static boolean noteStack;
    private static StackTraceElement[] notedStack;

    /** The JVM runs with {@code -Xbatch}, so the loop does not go on until its callees are compiled. */
    @Check
    static void framesAreThoseOfAStackTraceInterpretedAndCompiled() {
        for (int calls : new int[] {1, 1000, 30_000}) {
            for (int call = 0; call < calls; call++) {
                // Both branches are taken, or the JIT would leave one out.
                noteStack = call % 100 == 0;
                outer();
            }
            noteStack = true;
            HeapMonitor.start(0, 0);
            outer();
            HeapMonitor.stop();
            Trace trace = at("inner", HeapMonitor.liveTraces()).stream()
                    .filter(candidate -> candidate.className().equals("long[]")).findFirst().orElseThrow();
            assertThat(places(trace.frames().stream().limit(4))).isEqualTo(places(Stream.of(notedStack).limit(4)));
        }
    }

    @Check
    static void aCutStackIsMarked() {
        HeapMonitor.start("depth=2,interval=" + SELDOM);
        exactly(TraceChecks::outer);
        assertThat(at("inner", HeapMonitor.liveTraces()).get(0).frames())
                .extracting(StackTraceElement::getMethodName)
                .containsExactly("inner", "middle", "[truncated]");
    }

    @Check
    static void classesAreNamedAsInSource() {
        HeapMonitor.start(SELDOM, 0);
        Map<Object, Object> map = new HashMap<>();
        variety(new HashMap<>());
        exactly(() -> variety(map));
        assertThat(HeapMonitor.liveTraces()).extracting(Trace::className).contains("byte[]", "java.lang.String[][]",
                "java.util.HashMap$Node", "java.util.HashMap$Node[]", "agent.TraceChecks$$Lambda", "agent.TraceChecks$Nested");
    }

    @Check
    static void aTraceHasItsSizeWeightThreadAndBirth() throws InterruptedException {
        HeapMonitor.start(1 << 16, 10);
        Thread thread = new Thread(TraceChecks::groß, "wörker 😀");
        Instant before = Instant.now();
        thread.start();
        thread.join();
        Instant after = Instant.now();
        Thread.sleep(30);

        List<Trace> traces = at("groß", HeapMonitor.liveTraces());
        assertThat(traces).isNotEmpty().allSatisfy(trace -> {
            assertThat(trace.size()).isEqualTo(1 << 17);
            assertThat(trace.weight()).isCloseTo(1 / (1 - Math.exp(-2)), within(1e-9));
            assertThat(trace.threadId()).isEqualTo(thread.getId());
            assertThat(trace.threadName()).isEqualTo("wörker 😀");
            assertThat(trace.birthTime()).isBetween(before.minusMillis(50), after.plusMillis(50));
            assertThat(trace.age()).isBetween(Duration.ofMillis(29), Duration.between(before, Instant.now()).plusMillis(2));
        });
    }

    private static List<String> places(Stream<StackTraceElement> frames) {
        return frames.map(it -> it.getClassName() + " " + it.getMethodName() + " " + it.getFileName() + " " + it.getLineNumber())
                .collect(Collectors.toList());
    }

    private static void outer() {
        middle();
    }

    private static void middle() {
        inner();
    }

    private static void inner() {
        keep(new long[2], noteStack ? new Throwable() : null);
    }

    private static void keep(Object object, Throwable sameLine) {
        Sampled.sink = object;
        if (sameLine != null) {
            notedStack = sameLine.getStackTrace();
        }
    }

    private static void variety(Map<Object, Object> map) {
        Supplier<Object> lambda = () -> map;
        map.put(new byte[1], new String[1][]);
        map.put(lambda, new Nested());
    }

    private static void groß() {
        for (int index = 0; index < 20; index++) {
            Sampled.sink = new byte[(1 << 17) - 16];
        }
    }

    private static final class Nested {}
}
