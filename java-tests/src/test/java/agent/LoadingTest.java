package agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.heapmon.HeapMonitor;
import harness.Jdk;
import harness.Jvm;
import harness.NativeLibrary;
import harness.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import workloads.KnownSites;

/** What happens when the agent is given bad options, cannot be had, or is not the only profiler. */
class LoadingTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', value = {
        "intreval=1k        | did you mean 'interval'",
        "interval=-1        | bad option 'interval=-1'",
        "interval=lots      | bad option 'interval=lots'",
        "memory=1k          | choose a size from 1m",
        "view=alive         | did you mean 'live'",
        "file=p.doc         | .pb.gz",
        "file=no/such/p.txt | cannot write no/such/p.txt",
        "oom=no/such/p.txt  | cannot write no/such/p.txt",
        "every=10s          | add a file",
    })
    void aBadOptionStopsTheStartWithOneLine(String options, String advice) {
        Result run = Jvm.on(Jdk.newest()).agent(options).main(KnownSites.class, 2).run().exitedWith(1);
        assertThat(run.stderr().lines()).singleElement().asString().startsWith("heapmon: ").contains(advice);
        assertThat(run.stdout()).doesNotContain("TRUTH");
    }

    @Test
    void aSamplerThatIsTakenIsAWarningAndTheProgramRunsOn() {
        Result run = Jvm.on(Jdk.newest()).flags("-agentpath:" + NativeLibrary.of("other_sampler")).agent("")
                .scenario(LoadingTest.class, "beRefusedTheSampler").run().succeeded();
        assertThat(run.stderr()).contains("heapmon: not sampling: another profiler holds");
    }

    static void beRefusedTheSampler() {
        assertThat(HeapMonitor.isAvailable()).isTrue();
        assertThatIllegalStateException().isThrownBy(() -> HeapMonitor.start("")).withMessageContaining("another profiler");
        assertThatIllegalStateException().isThrownBy(() -> HeapMonitor.measure(() -> {})).withMessageContaining("another profiler");
        assertThat(HeapMonitor.isEnabled()).isFalse();
    }

    @Test
    void withNoAgentTheApiSaysWhy() {
        Jvm.on(Jdk.newest()).flags("-Dos.arch=abacus").scenario(LoadingTest.class, "findNoAgent").run().succeeded();
    }

    static void findNoAgent() {
        assertThat(HeapMonitor.isAvailable()).isFalse();
        assertThat(HeapMonitor.isEnabled()).isFalse();
        assertThatIllegalStateException().isThrownBy(() -> HeapMonitor.start(1, 1))
                .withMessageContainingAll("no library for linux-abacus", "-agentpath");
    }
}
