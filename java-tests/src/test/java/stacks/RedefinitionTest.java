package stacks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import dev.heapmon.Trace;
import harness.Jdk;
import harness.Jvm;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.stacks.Redefinition;
import workloads.stacks.VersionOne;

/** Both paths cache lines, so that they could agree and yet be stale. Here a stack trace is the judge. */
class RedefinitionTest {
    private static volatile Object sink;

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void linesFollowTheClass(Jdk jdk) {
        Jvm.on(jdk).agent("paused").flags(HazardRuns.REDEFINER, HazardRuns.EAGER_JIT)
                .scenario(RedefinitionTest.class, "redefineUnderBothPaths").run().succeeded();
    }

    static void redefineUnderBothPaths() {
        for (String path : List.of("auto", "jvmti")) {
            HeapMonitor.start("interval=16k,stacks=" + path);
            int arrayBytes = 1 << 20;
            for (String version : List.of("VersionOne", "VersionTwo", "VersionOne")) {
                Redefinition.become(version);
                for (String tier : List.of("interpreted", "compiled")) {
                    assertLineIsTheJvms(arrayBytes += 1024, path + " " + version + " " + tier);
                    for (int call = 0; call < 2000; call++) {
                        sink = new VersionOne().apply(() -> {});
                    }
                }
            }
            HeapMonitor.stop();
        }
    }

    private static void assertLineIsTheJvms(int arrayBytes, String when) {
        Function<Runnable, Object> subject = new VersionOne();
        Throwable[] witness = new Throwable[1];
        byte[][] kept = new byte[4][];
        // Several, since a thread may not notice a start until its allocation buffer ends.
        for (int index = 0; index < kept.length; index++) {
            int slot = index;
            subject.apply(() -> {
                witness[0] = new Throwable();
                kept[slot] = new byte[arrayBytes];
            });
        }
        List<Trace> traces = HeapMonitor.liveTraces().stream()
                .filter(trace -> trace.size() / 1024 == arrayBytes / 1024)
                .collect(Collectors.toList());
        sink = kept;
        int expected = lineOfSubject(List.of(witness[0].getStackTrace()));
        assertThat(traces).as(when).isNotEmpty().allMatch(trace -> lineOfSubject(trace.frames()) == expected);
    }

    private static int lineOfSubject(List<StackTraceElement> frames) {
        return frames.stream()
                .filter(frame -> frame.getClassName().equals(VersionOne.class.getName()))
                .findFirst()
                .orElseThrow()
                .getLineNumber();
    }
}
