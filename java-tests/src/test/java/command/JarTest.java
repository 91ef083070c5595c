package command;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Running;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class JarTest {
    static void startAndHold() throws IOException {
        HeapMonitor.start("interval=" + Holders.INTERVAL);
        Holder.main(new String[0]);
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theJarAloneSamplesAndTheCommandReachesIt(Jdk jdk) {
        Path temporary = Build.newFolder();
        Jvm withoutAgent = Jvm.on(jdk).flags("-Djava.io.tmpdir=" + temporary);
        try (Running jvm = Holders.start(withoutAgent.scenario(JarTest.class, "startAndHold"))) {
            Holders.hold(jvm);
            Report report = Heapmon.report("top", jvm.pid(), "--gc");
            Holders.assertHeld(report);
            assertThat(AttachTest.listing(jvm.pid()).get("agent_loaded").getAsBoolean()).isTrue();
            assertThat(temporary).isEmptyDirectory();
            jvm.finish().succeeded();
        }
    }
}
