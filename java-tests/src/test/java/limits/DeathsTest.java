package limits;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Report;
import harness.Result;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** In each program a cache takes most of what there is, and then a smaller leak takes the rest. */
class DeathsTest {
    private static final int MIB = 1 << 20;
    private static final List<Object> HELD = new ArrayList<>(20_000);

    enum Death {
        HEAP("Heap", "in-use", "Java heap space", "-Xmx64m"),
        METASPACE("Classes", "classes", "Metaspace", "-XX:MaxMetaspaceSize=24m"),
        CLASS_SPACE("Classes", "classes", "Compressed class space", "-XX:CompressedClassSpaceSize=4m"),
        DIRECT("Direct", "direct", "direct buffer memory", "-XX:MaxDirectMemorySize=32m"),
        THREADS("Threads", "threads", "unable to create native thread", "-Xss256k");

        final String subject;
        final String view;
        final String words;
        final String flag;

        Death(String subject, String view, String words, String flag) {
            this.subject = subject;
            this.view = view;
            this.words = words;
            this.flag = flag;
        }

        Result run(Jvm jvm) {
            return scarce(jvm.flags(flag), "runOutOf" + subject, name());
        }
    }

    static Stream<Arguments> deaths() {
        return Jdk.all().stream().flatMap(jdk -> Stream.of(Death.values()).map(death -> Arguments.of(jdk, death)));
    }

    @ParameterizedTest
    @MethodSource("deaths")
    void theFirstLineOfTheProgramsIsTheLeak(Jdk jdk, Death death) {
        Result run = death.run(Jvm.on(jdk).collector(Collector.G1).agent("")).exitedWith(1);
        assertNamesTheLeak(run, death);
        assertThat(run.stderr().replaceAll("heapmon:.*", "")).containsIgnoringCase("OutOfMemoryError");

        Report report = Heapmon.report("top", firstProfile(run), "--view", death.view);
        assertThat(report.bytesUnder("cache" + death.subject)).isGreaterThan(report.bytesUnder("leak" + death.subject));
        if (death == Death.THREADS) {
            assertThat(report.objectsUnder("leakThreads")).as("without the one that failed").isEqualTo(30);
            assertThat(report.bytesUnder("leakThreads")).isEqualTo(30 * (256 << 10));
        } else if (death == Death.DIRECT) {
            assertThat(report.bytesUnder("cacheDirect")).isEqualTo(24 * MIB);
            assertThat(report.bytesUnder("leakDirect")).isBetween(7L * MIB, 8L * MIB);
        }
    }

    /** The short form takes the flag that exits, on the newest JDK. */
    static Stream<Arguments> handlings() {
        List<String> flags = List.of("-XX:+ExitOnOutOfMemoryError", "-XX:+CrashOnOutOfMemoryError", "-XX:+HeapDumpOnOutOfMemoryError");
        return (Build.LONG ? Jdk.all() : List.of(Jdk.newest())).stream().flatMap(jdk -> Stream.of(Death.METASPACE, Death.DIRECT, Death.THREADS)
                .flatMap(death -> flags.stream().limit(Build.LONG ? 3 : 1).map(flag -> Arguments.of(jdk, death, flag))));
    }

    @ParameterizedTest
    @MethodSource("handlings")
    void theJvmEndsAsItDoesWithNoAgent(Jdk jdk, Death death, String flag) {
        Result alone = death.run(Jvm.on(jdk).flags(flag));
        Result run = death.run(Jvm.on(jdk).flags(flag).agent("")).exitedWith(alone.status());
        assertNamesTheLeak(run, death);
        for (String sign : List.of("Terminating due to", "Aborting due to", "Heap dump file created")) {
            assertThat(run.stdout().contains(sign)).as(sign).isEqualTo(alone.stdout().contains(sign));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"DIRECT", "THREADS"})
    void withoutTheWalkerTheLineIsTheSame(Death death) {
        assertNamesTheLeak(death.run(Jvm.on(Jdk.newest()).agent("stacks=jvmti")).exitedWith(1), death);
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void aJvmThatCannotCommitMemoryNamesWhoTookIt(Jdk jdk) {
        Jvm jvm = Jvm.on(jdk).collector(Collector.SERIAL).flags("-Xms16m", "-Xmx512m").agent("");
        Result run = scarce(jvm, "runOutOfNative", 192, "jvm").exitedWith(1);
        assertThat(run.stdout()).contains("There is insufficient memory");
        assertThat(run.stderr()).contains("the JVM cannot allocate native memory");
        assertThat(firstOwnLine(run)).contains("allocateMemory", "192 MiB");
        assertThat(Heapmon.report("top", firstProfile(run), "--view", "direct").objectsUnder("leakNative")).isEqualTo(192);
    }

    @Test
    void whenUnsafeFailsALineIsBlamedOnlyIfItHasMuch() {
        Result guilty = scarce(Jvm.on(Jdk.newest()).agent(""), "runOutOfNative", 192, "unsafe").exitedWith(1);
        assertThat(firstOwnLine(guilty)).contains("allocateMemory", "192 MiB");
        Result innocent = scarce(Jvm.on(Jdk.newest()).agent(""), "runOutOfNative", 2, "unsafe").exitedWith(1);
        assertThat(said(innocent)).noneMatch(line -> line.contains("limits.")).anyMatch(line -> line.contains("native=detail"));
    }

    @Test
    void errorsThatAProgramMakesUpOrKeepsCatchingAreNoFlood() {
        Result run = scarce(Jvm.on(Jdk.newest()).flags("-XX:MaxDirectMemorySize=1m").agent(""), "catchErrors").succeeded();
        assertThat(said(run)).filteredOn(line -> line.contains("OutOfMemoryError")).singleElement().asString().contains("direct buffer");
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void oneLargeAllocationIsNamedAndTheCacheIsNotGrowing(Jdk jdk) {
        Result run = Jvm.on(jdk).collector(Collector.G1).flags("-Xmx128m").agent("").scenario(DeathsTest.class, "askForTooMuch").run().exitedWith(1);
        assertThat(firstOwnLine(run)).containsPattern("only [1-4]\\d% full.*a large one, at limits.DeathsTest.askForTooMuch");
        assertThat(said(run)).filteredOn(line -> line.contains("cacheHeap")).singleElement().asString().doesNotContain("growing");
    }

    /** The pause is the program's behaviour, and no wait for the agent. */
    static void askForTooMuch() throws InterruptedException {
        for (int index = 0; index < 7000; index++) {
            cacheHeap();
        }
        Thread.sleep(1500);
        HELD.add(new byte[1 << 30]);
    }

    static void runOutOfHeap(String unused) {
        for (int index = 0; index < 11_000; index++) {
            cacheHeap();
        }
        while (true) {
            leakHeap();
        }
    }

    /** JDK 11 takes more for each loader than later ones do, so the cache fills up to a share of the limit. */
    static void runOutOfClasses(String death) {
        String name = death.equals("METASPACE") ? "Metaspace" : "Compressed Class Space";
        var pools = java.lang.management.ManagementFactory.getMemoryPoolMXBeans();
        var pool = pools.stream().filter(it -> it.getName().equals(name)).findFirst().orElseThrow();
        long before = pool.getUsage().getCommitted();
        while (pool.getUsage().getCommitted() - before < 0.75 * (pool.getUsage().getMax() - before)) {
            cacheClasses();
        }
        while (true) {
            leakClasses();
        }
    }

    static void runOutOfDirect(String unused) {
        for (int index = 0; index < 96; index++) {
            cacheDirect();
        }
        while (true) {
            leakDirect();
        }
    }

    /** The agent starts it a moment after the JVM. */
    private static void awaitStandbyThread() throws IOException {
        while (Files.readString(Path.of("/proc/self/maps")).contains("libheapmon")) {
            for (File task : new File("/proc/self/task").listFiles()) {
                try (InputStream name = new FileInputStream(new File(task, "comm"))) {
                    if (new String(name.readAllBytes(), StandardCharsets.UTF_8).startsWith("heapmon-writer")) {
                        return;
                    }
                } catch (IOException ended) {
                    continue;
                }
            }
            LockSupport.parkNanos(10_000_000);
        }
    }

    static void runOutOfThreads(String unused) throws IOException {
        awaitStandbyThread();
        for (int index = 0; index < 80; index++) {
            cacheThreads(index);
        }
        for (int index = 0; ; index++) {
            if (index == 30) {
                new File("no-threads").createNewFile();
            }
            leakThreads(index);
        }
    }

    static void runOutOfNative(String mebibytes, String who) throws IOException, ReflectiveOperationException {
        awaitStandbyThread();
        for (int index = 0; index < Integer.parseInt(mebibytes); index++) {
            leakNative();
        }
        new File("no-commit").createNewFile();
        HELD.add(who.equals("jvm") ? new byte[200 * MIB] : Things.allocateMemory(1L << 60));
    }

    static void catchErrors() {
        HELD.add(new OutOfMemoryError("made up"));
        for (int round = 0; round < 2; round++) {
            try {
                HELD.add(ByteBuffer.allocateDirect(2 * MIB));
            } catch (OutOfMemoryError expected) {
                assertThat(expected.getStackTrace()[0].getMethodName()).isEqualTo("reserveMemory");
            }
        }
    }

    private static void cacheHeap() {
        HELD.add(new byte[4096 - 16]);
    }

    private static void leakHeap() {
        HELD.add(new byte[4096 - 16]);
    }

    private static void cacheClasses() {
        HELD.add(new Things.PluginLoader().define());
    }

    private static void leakClasses() {
        HELD.add(new Things.PluginLoader().define());
    }

    private static void cacheDirect() {
        HELD.add(ByteBuffer.allocateDirect(MIB / 4));
    }

    private static void leakDirect() {
        HELD.add(ByteBuffer.allocateDirect(MIB / 16));
    }

    private static void cacheThreads(int index) {
        Things.sleeper("pool-" + index, 0).start();
    }

    private static void leakThreads(int index) {
        Things.sleeper("poller-" + index, 0).start();
    }

    private static void leakNative() throws ReflectiveOperationException {
        HELD.add(Things.allocateMemory(MIB));
    }

    private static Result scarce(Jvm jvm, String method, Object... arguments) {
        return jvm.flags("-XX:TieredStopAtLevel=1").scenario(DeathsTest.class, method, arguments).env("LD_PRELOAD", NativeLibrary.of("scarce")).run();
    }

    private static void assertNamesTheLeak(Result run, Death death) {
        assertThat(said(run)).as("%s", run).first().asString().contains(death.words);
        assertThat(firstOwnLine(run)).as("%s", run).contains("growing", "DeathsTest.leak" + death.subject + "(DeathsTest.java:");
        assertThat(said(run)).anyMatch(line -> line.contains("cache" + death.subject));
    }

    private static Stream<String> said(Result run) {
        return run.stderr().lines().filter(line -> line.startsWith("heapmon:"));
    }

    private static String firstOwnLine(Result run) {
        return said(run).filter(line -> line.contains("limits.")).findFirst().orElseThrow(() -> new AssertionError(run));
    }

    /** Printing the error may cause another. */
    private static Path firstProfile(Result run) {
        Path first = run.file("heapmon-" + run.pid() + "-oom-error1.pb.gz");
        return first.toFile().exists() ? first : run.file("heapmon-" + run.pid() + "-oom.pb.gz");
    }
}
