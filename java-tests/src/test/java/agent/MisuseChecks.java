package agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import agent.Checks.Check;
import dev.heapmon.HeapMonitor;
import java.nio.file.Path;

/** Each mistake throws an exception that says why, and changes nothing. */
final class MisuseChecks {
    /** First by name, so sampling has never been started. */
    @Check
    static void aQueryBeforeAnyStartIsEmpty() {
        assertThat(HeapMonitor.isAvailable()).isTrue();
        assertThat(HeapMonitor.isEnabled()).isFalse();
        HeapMonitor.sync();
        assertThat(HeapMonitor.liveTraces()).isEmpty();
        assertThat(HeapMonitor.stats().sampleCount()).isZero();
        assertThat(HeapMonitor.interval()).isEqualTo(512 << 10);
        assertThatIllegalStateException().isThrownBy(() -> HeapMonitor.dump(Path.of("p.txt")))
                .withMessageContaining("has not been started");
    }

    @Check
    static void badNumbersAndOptionsStartNothing() {
        assertThatIllegalArgumentException().isThrownBy(() -> HeapMonitor.start(-1, 10)).withMessageContaining("interval is -1");
        assertThatIllegalArgumentException().isThrownBy(() -> HeapMonitor.start(1, -2)).withMessageContaining("Traces is -2");
        assertThatIllegalArgumentException().isThrownBy(() -> HeapMonitor.start(1, Integer.MAX_VALUE))
                .withMessageContaining("from 0 to 10000000");
        assertThatIllegalArgumentException().isThrownBy(() -> HeapMonitor.start("intervall=1k"))
                .withMessageContaining("did you mean 'interval'");
        assertThatIllegalArgumentException().isThrownBy(() -> HeapMonitor.start("file=no/such/p.txt"))
                .withMessageContaining("cannot write no/such/p.txt");
        assertThatNullPointerException().isThrownBy(() -> HeapMonitor.start(null)).withMessageContaining("options");
        assertThat(HeapMonitor.isEnabled()).isFalse();
    }

    @Check
    static void oneMoreStartOrABadIntervalLeavesSamplingAsItWas() {
        HeapMonitor.start(" Interval : 256KiB ,, ");
        assertThatIllegalStateException().isThrownBy(() -> HeapMonitor.start(1, 1)).withMessageContaining("on already");
        assertThatIllegalArgumentException().isThrownBy(() -> HeapMonitor.setInterval(-5)).withMessageContaining("-5");
        assertThat(HeapMonitor.isEnabled()).isTrue();
        assertThat(HeapMonitor.interval()).isEqualTo(256 << 10);
    }

    @Check
    static void theIntervalChangesOnlyWhileSampling() {
        assertThatIllegalStateException().isThrownBy(() -> HeapMonitor.setInterval(5)).withMessageContaining("sampling is off");
    }

    @Check
    static void dumpNamesWhatItCannotWrite() {
        HeapMonitor.start("");
        assertThatIOException().isThrownBy(() -> HeapMonitor.dump(Path.of("no/such/p.txt"))).withMessageContaining("no/such/p.txt");
        assertThatIllegalArgumentException().isThrownBy(() -> HeapMonitor.dump(Path.of("p.doc"))).withMessageContaining(".pb.gz");
        assertThat(HeapMonitor.isEnabled()).isTrue();
    }
}
