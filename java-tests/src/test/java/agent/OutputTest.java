package agent;

import static agent.Sampled.assertEstimates;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The files that are written at exit. */
class OutputTest {
    private static final String ALL_FORMATS = "file=p.pb.gz,file=p.collapsed,file=p.txt,file=p.json,file=p.html";
    private static final List<Object> KEPT = new ArrayList<>();

    enum Ending {
        RETURN(0),
        EXIT(7),
        SIGTERM(143);

        final int status;

        Ending(int status) {
            this.status = status;
        }
    }

    /** Under ZGC, since a concurrent collector cannot collect once the JVM is dying. */
    @ParameterizedTest
    @EnumSource
    void everyFormatIsWrittenHoweverTheProgramEnds(Ending ending) {
        Jvm jvm = Jvm.on(Jdk.newest()).collector(Collector.ZGC).agent("interval=16k,gc," + ALL_FORMATS);
        Result run;
        try (Running running = jvm.main(OutputTest.class, ending).start()) {
            running.awaitLine("READY");
            if (ending == Ending.SIGTERM) {
                running.signal("TERM");
            }
            run = running.finish().exitedWith(ending.status);
        }
        assertThat(run.stdout()).isEqualTo("READY\n");
        assertThat(run.stderr()).isEmpty();
        assertThat(run.folder().toFile().list()).hasSize(5);

        Report report = Report.read(run.file("p.json"));
        assertEstimates("kept", report.bytesUnder("keep"), 8 << 20, 16 << 10, 0);
        assertThat(report.at("discard", "long[]")).isEmpty();
        assertThat(Heapmon.report("top", run.file("p.pb.gz"), "--view", "alloc").at("discard", "long[]")).isNotEmpty();
        assertThat(Heapmon.report("top", run.file("p.pb.gz")).bytesUnder("keep")).isEqualTo(report.bytesUnder("keep"));
        assertThat(run.file("p.collapsed")).content().contains("agent.OutputTest.keep;byte[] " + report.bytesUnder("keep"));
        assertThat(run.file("p.txt")).content().containsPattern("OutputTest.keep\\S*:\\d+");
        assertThat(run.file("p.html")).content().containsIgnoringCase("<!doctype html>");
    }

    /** The second run makes other lambdas first, which moves the counters and addresses in their names. */
    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void lambdaNamesAreTheSameFromRunToRun(Jdk jdk) throws IOException {
        List<String> stacks = new ArrayList<>();
        for (String mode : List.of("RETURN", "MORE_LAMBDAS")) {
            Result run = Jvm.on(jdk).agent("view=alloc,file=%p.collapsed").main(OutputTest.class, mode).run().succeeded();
            Files.readAllLines(run.file(run.pid() + ".collapsed")).stream().filter(line -> line.contains("keep;byte[]"))
                    .forEach(line -> stacks.add(line.split(" ")[0]));
        }
        assertThat(stacks).hasSize(2).containsOnly(
                "agent.OutputTest.main;agent.OutputTest$$Lambda.get;agent.OutputTest.keep;byte[]");
    }

    public static void main(String[] args) throws InterruptedException {
        if (args[0].equals("MORE_LAMBDAS")) {
            Sampled.sink = List.<Runnable>of(() -> {}, () -> {});
        }
        Supplier<Object> keeper = OutputTest::keep;
        for (int index = 0; index < 8192; index++) {
            KEPT.add(keeper.get());
            discard();
        }
        Sampled.sink = null;
        System.out.println("READY");
        if (args[0].equals("EXIT")) {
            System.exit(Ending.EXIT.status);
        } else if (args[0].equals("SIGTERM")) {
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    private static Object keep() {
        return new byte[1024 - 16];
    }

    private static void discard() {
        Sampled.sink = new long[(1024 - 16) / Long.BYTES];
    }
}
