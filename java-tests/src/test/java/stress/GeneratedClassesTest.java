package stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import dev.heapmon.Trace;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import workloads.stacks.ClassFiles;

/** The names of classes that have come and gone make way for new ones. */
class GeneratedClassesTest {
    private static final Pattern GENERATED = Pattern.compile("Soak\\d+");
    /** Their names would fill the table twice. */
    private static final int CLASSES = 2000;
    private static final List<Object> KEPT = new ArrayList<>();

    static volatile Object sink;

    @ParameterizedTest
    @ValueSource(strings = {"stacks=verify,native=detail", "stacks=jvmti"})
    void aLateLeakHasItsLineAndNoSiteGetsAnotherName(String options) {
        Result run = Jvm.on(Jdk.newest()).agent(options + ",memory=4m,garbage=20,interval=4k,file=p.pb.gz")
                .scenario(GeneratedClassesTest.class, "generateAndThenLeak").run().succeeded();

        Report allocated = Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc", "--by", "stack");
        assertThat(allocated.at("leak", Leaked.class.getName() + "[]")).isNotEmpty();
        assertThat(allocated.at("keepEarly", "long[]")).isNotEmpty();
        assertThat(allocated.stats().getAsJsonObject("stacks").get("mismatches").getAsLong()).isZero();
        assertThat(allocated.stats().get("coarsened_samples").getAsLong()).isPositive();
        assertThat(allocated.sites).as("a class is made under its own frames").allMatch(site -> generatedNames(site).size() <= 1);
        if (options.contains("native")) {
            Report offHeap = Heapmon.report("top", run.file("p.pb.gz"), "--view", "native", "--by", "stack");
            assertThat(offHeap.bytesUnder("keepOffHeap")).isGreaterThanOrEqualTo(32 << 20);
        }
    }

    static void generateAndThenLeak() throws IOException, ReflectiveOperationException, InterruptedException {
        keepEarly();
        keepOffHeap();
        for (int number = 0; number < CLASSES; number++) {
            Function<Runnable, Object> instance = ClassFiles.instanceOfNewClass("VersionOne", "Soak" + (100_000 + number));
            instance.apply(() -> sink = Array.newInstance(instance.getClass(), 8192));
            if (number % 250 == 249) {
                System.gc();
                HeapMonitor.sync();
            }
        }
        // Months have been pressed into a second, so the agent's thread may still be making room.
        long deadline = System.nanoTime() + 40_000_000_000L;
        do {
            assertThat(System.nanoTime() - deadline).withFailMessage("the leak never got its line").isNegative();
            Thread.sleep(100);
            leak();
        } while (!hasNamedLeak());
    }

    private static boolean hasNamedLeak() {
        for (Trace trace : HeapMonitor.liveTraces()) {
            if (trace.className().contains("Leaked") && trace.frames().get(0).getMethodName().equals("leak")) {
                return true;
            }
        }
        return false;
    }

    private static void keepEarly() {
        KEPT.add(new long[1 << 17]);
    }

    private static void keepOffHeap() {
        KEPT.add(ByteBuffer.allocateDirect(32 << 20));
    }

    private static void leak() {
        KEPT.add(new Leaked[1 << 15]);
    }

    private static List<String> generatedNames(Report.Site site) {
        return GENERATED.matcher(site.frames + site.className).results().map(match -> match.group()).distinct()
                .collect(Collectors.toList());
    }

    private static final class Leaked {}
}
