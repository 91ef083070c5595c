package command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Running;

/** Starts a {@link Holder}, has it hold memory, and checks that reports show that memory. */
final class Holders {
    static final int MEBIBYTES = 64;
    static final String INTERVAL = "64k";

    private static final long BYTES = (long) MEBIBYTES << 20;
    /** Five standard deviations, and the gap that was drawn before sampling began. */
    private static final long MARGIN_BYTES = 5 * (long) Math.sqrt(BYTES * (64 << 10)) + (4 << 20);

    private Holders() {}

    static Program program(Jvm jvm, Object... arguments) {
        return jvm.flags("-Xmx400m", "-XX:TieredStopAtLevel=1").main(Holder.class, arguments);
    }

    static Running start(Program program) {
        Running running = program.start();
        running.awaitLine("READY");
        return running;
    }

    static Running withoutAgent(Jdk jdk, String... flags) {
        return start(program(Jvm.on(jdk).flags((Object[]) flags)));
    }

    static Running withAgent() {
        return start(program(Jvm.on(Jdk.newest()).agent("interval=" + INTERVAL), MEBIBYTES));
    }

    /** The pid of the JVM that a launcher has started, or has become. */
    static long jvmOf(Running launcher) {
        ProcessHandle first = ProcessHandle.of(launcher.pid()).orElseThrow();
        return first.descendants()
                .filter(process -> process.info().command().orElse("").endsWith("/java"))
                .findFirst()
                .orElse(first)
                .pid();
    }

    static void hold(Running holder) {
        holder.send(String.valueOf(MEBIBYTES));
        holder.awaitLine("HELD");
    }

    static void assertHeld(Report report) {
        assertHeld(report.bytesUnder("hold"));
    }

    static void assertHeld(long bytes) {
        assertThat(bytes).isCloseTo(BYTES, within(MARGIN_BYTES));
    }

    static void assertAttaches(Running holder) {
        long pid = jvmOf(holder);
        Heapmon.text("attach", pid, "--interval", INTERVAL);
        hold(holder);
        assertHeld(Heapmon.report("top", pid, "--gc"));
    }

    /** The command fails with one line that has these phrases. */
    static void assertRefused(Program command, String... phrases) {
        String message = command.run().exitedWith(1).stderr();
        assertThat(message).startsWith("heapmon: ").hasLineCount(1).contains(phrases);
    }
}
