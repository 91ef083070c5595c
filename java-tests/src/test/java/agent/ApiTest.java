package agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapmon.Allocations;
import dev.heapmon.HeapMonitor;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

class ApiTest {
    @TestFactory
    Stream<DynamicNode> storesAndTraces() {
        return Jdk.all().stream().map(jdk -> Checks.run(jdk, paused(jdk), StoreChecks.class, TraceChecks.class));
    }

    /** With no {@code -agentpath}, so the jar loads the library that it carries. */
    @TestFactory
    DynamicNode misuseAndListeners() {
        return Checks.run("the jar alone", Jvm.on(Jdk.newest()), MisuseChecks.class, ListenerChecks.class);
    }

    @TestFactory
    Stream<DynamicNode> measure() {
        return Jdk.all().stream().map(jdk -> Checks.run(jdk, paused(jdk), MeasureChecks.class, HandOffChecks.class));
    }

    @Test
    void withoutTheManagementModuleOnlyOtherThreadsGoUncounted() {
        paused(Jdk.newest()).flags("--limit-modules", "java.base").scenario(ApiTest.class, "measureInBareRuntime").run().succeeded();
    }

    static void measureInBareRuntime() {
        Allocations measured = HeapMonitor.measure(() -> new byte[1008]);
        assertThat(measured.ignoringThreads("*").assertBytesAtMost(1024).bytes()).isEqualTo(1024);
        assertThatThrownBy(() -> measured.assertBytesAtMost(1024)).hasMessageContaining("jdk.management");
    }

    /** The young generation is large enough that only the checks cause collections. */
    private static Jvm paused(Jdk jdk) {
        return Jvm.on(jdk).agent("paused").collector(Collector.G1).flags("-Xms512m", "-Xmn256m", "-Xbatch");
    }
}
