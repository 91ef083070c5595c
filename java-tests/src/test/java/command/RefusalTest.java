package command;

import static command.Holders.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import harness.AsyncProfiler;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Running;
import java.io.File;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each failure to attach names its cause and remedy, and leaves the JVM as it was. */
class RefusalTest {
    private static void assertUndisturbed(Running jvm) {
        Holders.hold(jvm);
        assertThat(jvm.finish().succeeded().stdout()).doesNotContain("Full thread dump");
    }

    @ParameterizedTest
    @ValueSource(strings = {"-XX:+UsePerfData", "-XX:-UsePerfData"})
    void attachingIsDisabled(String counters) {
        try (Running jvm = Holders.withoutAgent(Jdk.newest(), "-XX:+DisableAttachMechanism", counters)) {
            assertRefused(Heapmon.command("attach", jvm.pid()), "-XX:+DisableAttachMechanism", "heapmon run");
            assertUndisturbed(jvm);
        }
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void loadingAgentsIsDisabled(Jdk jdk) {
        try (Running jvm = Holders.withoutAgent(jdk, "-XX:-EnableDynamicAgentLoading")) {
            assertRefused(Heapmon.command("attach", jvm.pid()), "-XX:-EnableDynamicAgentLoading", "heapmon run");
            assertUndisturbed(jvm);
        }
    }

    @Test
    void anotherProfilerHoldsTheSampler() {
        Jvm java = Jvm.besideAsyncProfiler(Jdk.newest()).flags(AsyncProfiler.flag("start,event=alloc,quiet"));
        try (Running jvm = Holders.start(Holders.program(java))) {
            assertRefused(Heapmon.command("attach", jvm.pid()), "another profiler", "stop it first");
            assertRefused(Heapmon.command("top", jvm.pid()), "heapmon attach " + jvm.pid());
            assertUndisturbed(jvm);
        }
    }

    @Test
    void afterMistakesAGoodAttachWorks() {
        try (Running jvm = Holders.withoutAgent(Jdk.newest())) {
            long pid = jvm.pid();
            String thread = Arrays.stream(new File("/proc/" + pid + "/task").list())
                    .filter(id -> !id.equals(String.valueOf(pid)))
                    .findFirst()
                    .orElseThrow();
            assertRefused(Heapmon.command("attach", thread), "is a thread", "give " + pid);
            assertRefused(Heapmon.command("attach", pid, "--interval", "often"), "interval=often", "512k");
            assertRefused(Heapmon.command("attach", pid, "--every", "1m"), "every", "file");

            jvm.signal("STOP");
            jvm.await("the suspension", () -> Heapmon.command("stats", pid).run().stderr().contains("suspended"));
            assertRefused(Heapmon.command("attach", pid), "suspended", "kill -CONT " + pid);
            jvm.signal("CONT");

            Holders.assertAttaches(jvm);
            assertRefused(Heapmon.command("native", pid, "--detail"), "not tracking native memory", "--native detail");
            jvm.finish().succeeded();
            assertRefused(Heapmon.command("top", pid), "no process " + pid, "heapmon ps");
        }
    }
}
