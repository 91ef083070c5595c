package labels;

import static dev.heapmon.HeapMonitor.label;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.heapmon.HeapMonitor;
import dev.heapmon.LabelScope;
import dev.heapmon.Trace;
import harness.Jdk;
import harness.Jvm;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Which labels an allocation gets. */
@SuppressWarnings("try")
class ScopesTest {
    /** Every allocation is a sample. A probe is an array whose length no other has. */
    private static final String EVERY_ALLOCATION = "interval=0,depth=1,memory=256m";
    private static final AtomicInteger NEXT_LENGTH = new AtomicInteger(100);
    private static final Map<Integer, double[]> PROBES = new ConcurrentHashMap<>();

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void scopesAndWrappers(Jdk jdk) {
        Jvm.on(jdk).agent(EVERY_ALLOCATION).scenario(ScopesTest.class, "checkAll").run().succeeded();
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void aScopeOutlastsAStopAndANewStart(Jdk jdk) {
        Jvm.on(jdk).agent("paused").scenario(ScopesTest.class, "restart").run().succeeded();
    }

    @Test
    void eachOfManyVirtualThreadsKeepsItsOwn() {
        Jdk.atLeast(21);
        Jdk.all().stream().filter(jdk -> jdk.feature() >= 21).forEach(jdk -> Jvm.on(jdk).agent("interval=64,depth=1,memory=512m")
                .scenario(ScopesTest.class, "onVirtualThreads").run().succeeded());
    }

    @Test
    void withNoAgentAScopeDoesNothingAndLoadsNone() {
        Jvm.on(Jdk.newest()).scenario(ScopesTest.class, "withoutAgent").run().succeeded();
    }

    static void checkAll() throws Exception {
        nesting();
        misuse();
        text();
        wrappers();
        anotherCopyOfTheJar();
    }

    private static void nesting() {
        try (LabelScope tenant = label("tenant", "acme")) {
            try (LabelScope job = label("job", "report"); LabelScope inner = label("tenant", "zenith")) {
                assertThat(current()).isEqualTo(Map.of("tenant", "zenith", "job", "report"));
                try (LabelScope none = label("tenant", null)) {
                    assertThat(current()).isEqualTo(Map.of("job", "report"));
                }
            }
            descend(500);
            assertThat(current()).isEqualTo(Map.of("tenant", "acme"));
        }
        assertThat(current()).isEmpty();
    }

    private static void descend(int depth) {
        try (LabelScope scope = label("depth", "level " + depth)) {
            if (depth > 0) {
                descend(depth - 1);
            }
            if (depth % 250 == 0) {
                assertThat(current()).isEqualTo(Map.of("tenant", "acme", "depth", "level " + depth));
            }
        }
    }

    private static void misuse() {
        assertThatIllegalArgumentException().isThrownBy(() -> label("", "x")).withMessageContaining("key is empty");
        LabelScope outer = label("a", "1");
        LabelScope inner = label("b", "2");
        CompletableFuture.runAsync(outer::close).join();
        assertThat(current()).isEqualTo(Map.of("a", "1", "b", "2"));
        outer.close();
        inner.close();
        assertThat(current()).isEmpty();
        LabelScope first = label("a", "1");
        LabelScope ended = label("b", "2");
        first.close();
        try (LabelScope longer = label("tenant", "initech"); LabelScope job = label("job", "report")) {
            ended.close();
            assertThat(current()).isEqualTo(Map.of("tenant", "initech", "job", "report"));
        }
        try (LabelScope next = label("c", "3")) {
            outer.close();
            assertThat(current()).isEqualTo(Map.of("c", "3"));
            LabelScope middle = label("d", "4");
            label("c", "Müller");
            middle.close();
            assertThat(current()).isEqualTo(Map.of("c", "3"));
        }
    }

    private static void text() {
        String awkward = "é😀\0\n=,;\"<b>";
        try (LabelScope one = label("tenant", "acme"); LabelScope two = label(awkward, awkward)) {
            assertThat(current()).isEqualTo(Map.of("tenant", "acme", awkward, awkward));
            try (LabelScope path = label("path", "😀".repeat(5000)); LabelScope query = label("query", "q".repeat(255))) {
                Map<String, String> labels = current();
                assertThat(labels).containsEntry("tenant", "acme").hasSize(4);
                assertThat(labels.get("path")).matches("(😀){40,}\\[cut]");
                assertThat(labels.get("query")).matches("q{150,}(\\[cut])?");
                assertThat(labels.values()).allMatch(value -> value.getBytes(StandardCharsets.UTF_8).length <= 255);
            }
            assertThat(current()).hasSize(2);
            IntStream.range(0, 20).forEach(i -> label("k".repeat(40) + i, "v"));
            assertThat(current()).containsEntry("[other]", "[other]").containsEntry("k".repeat(40) + 19, "v");
        }
        assertThat(current()).isEmpty();
    }

    private static void wrappers() throws Exception {
        ScheduledExecutorService plain = Executors.newSingleThreadScheduledExecutor();
        ScheduledExecutorService pool = HeapMonitor.wrap(plain);
        Callable<Integer> unlabelled = HeapMonitor.wrap(ScopesTest::probe);
        List<Future<Integer>> probes = new ArrayList<>();
        Callable<Integer> carried;
        List<Integer> bare;
        try (LabelScope scope = label("tenant", "acme")) {
            carried = HeapMonitor.wrap(ScopesTest::probe);
            probes.add(pool.submit(ScopesTest::probe));
            probes.add(pool.schedule(ScopesTest::probe, 1, TimeUnit.MILLISECONDS));
            probes.addAll(pool.invokeAll(List.<Callable<Integer>>of(ScopesTest::probe)));
            probes.add(CompletableFuture.supplyAsync(ScopesTest::probe, HeapMonitor.wrap((Executor) plain)));
            pool.submit(() -> List.of().get(0));
            bare = List.of(plain.submit(ScopesTest::probe).get(), unlabelled.call());
            probes.add(CompletableFuture.completedFuture(probe()));
        }
        probes.add(plain.submit(carried));
        // Only then, since looking changes the interval, which another thread is slow to take back.
        pool.shutdown();
        assertThat(pool.awaitTermination(1, TimeUnit.MINUTES) && plain.isShutdown()).isTrue();
        for (Future<Integer> probe : probes) {
            assertThat(labelsOf(probe.get())).isEqualTo(Map.of("tenant", "acme"));
        }
        assertThat(bare).allSatisfy(probe -> assertThat(labelsOf(probe)).isEmpty());
    }

    /** As each application of a server has. */
    private static void anotherCopyOfTheJar() throws Exception {
        URLClassLoader loader = new URLClassLoader(new URL[] {HeapMonitor.class.getProtectionDomain().getCodeSource().getLocation()}, null);
        try (LabelScope ours = label("tenant", "acme")) {
            AutoCloseable theirs = (AutoCloseable) loader.loadClass(HeapMonitor.class.getName())
                    .getMethod("label", String.class, String.class).invoke(null, "app", "second");
            assertThat(current()).isEqualTo(Map.of("tenant", "acme", "app", "second"));
            theirs.close();
            theirs = null;
        }
        WeakReference<ClassLoader> weak = new WeakReference<>(loader);
        loader.close();
        loader = null;
        // The JIT holds a class while it compiles one of its methods, and the agent while it looks one up.
        for (long began = System.nanoTime(); weak.get() != null && System.nanoTime() - began < TimeUnit.MINUTES.toNanos(1); ) {
            System.gc();
        }
        assertThat(weak.get()).as("the loader of a jar that this thread has used").isNull();
    }

    static void restart() {
        try (LabelScope scope = label("tenant", "acme")) {
            for (int round = 0; round < 2; round++) {
                HeapMonitor.start(EVERY_ALLOCATION);
                assertThat(current()).isEqualTo(Map.of("tenant", "acme"));
                HeapMonitor.stop();
            }
        }
    }

    /** More at once than there are cells at first, and then more, which take the cells of those. */
    static void onVirtualThreads() throws Exception {
        ExecutorService threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Map<Integer, Map<String, String>> expected = new ConcurrentHashMap<>();
        label("tenant", "main").close();
        for (int count : List.of(2500, 100)) {
            CountDownLatch allOpen = new CountDownLatch(count);
            List<Callable<Object>> tasks = IntStream.range(0, count).mapToObj(i -> (Callable<Object>) () -> {
                try (LabelScope scope = label("tenant", "t" + i % 97)) {
                    allOpen.countDown();
                    allOpen.await();
                    expected.put(probe(), Map.of("tenant", "t" + i % 97));
                }
                Thread.yield();
                return i % 10 == 0 ? expected.put(probe(), Map.of()) : null;
            }).collect(Collectors.toList());
            for (Future<Object> done : threads.invokeAll(tasks)) {
                done.get();
            }
            expected.put(probe(), Map.of());
        }
        try (LabelScope scope = label("tenant", "main")) {
            expected.put(probe(), Map.of("tenant", "main"));
        }
        Map<Integer, Map<String, String>> found = probes();
        assertThat(found.size()).isGreaterThan(2800);
        assertThat(expected).containsAllEntriesOf(found);
    }

    static void withoutAgent() throws Exception {
        try (LabelScope scope = label("tenant", "acme")) {
            assertThat(HeapMonitor.wrap(() -> 7).call()).isEqualTo(7);
        }
        assertThat(Files.readString(Path.of("/proc/self/maps"))).doesNotContain("libheapmon");
        HeapMonitor.start(EVERY_ALLOCATION);
        try (LabelScope scope = label("tenant", "acme")) {
            assertThat(current()).isEqualTo(Map.of("tenant", "acme"));
        }
    }

    private static int probe() {
        int length = NEXT_LENGTH.getAndIncrement();
        PROBES.put(length, new double[length]);
        return length;
    }

    private static Map<Integer, Map<String, String>> probes() {
        return HeapMonitor.liveTraces().stream()
                .filter(trace -> trace.className().equals("double[]") && trace.frames().get(0).getMethodName().equals("probe"))
                .collect(Collectors.toMap(trace -> (int) (trace.size() - 16) / 8, Trace::labels));
    }

    private static Map<String, String> labelsOf(int probe) {
        // Decoding the traces makes many objects.
        HeapMonitor.setInterval(1 << 20);
        Map<String, String> labels = probes().get(probe);
        HeapMonitor.setInterval(0);
        return labels;
    }

    private static Map<String, String> current() {
        return labelsOf(probe());
    }
}
