package leaks;

import static leaks.Verdicts.growing;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Http;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.H2;

/** Real programs with no leak raise no alarm, under a load that comes in bursts and ends in a lull. */
@Execution(ExecutionMode.CONCURRENT)
@Tag("long")
class BurstyLoadTest {
    private static final Path SERVICE = Path.of("service").toAbsolutePath();
    private static final Pattern PORT = Pattern.compile("Tomcat started on port (\\d+) ");
    /** Until each of the first rows or visits has been replaced, the site that replaces them does grow. */
    private static final int ORDERS = 2000;
    private static final int VISITS = 600;
    private static final int TURNS = 4;
    private static final int BURSTS = 8;
    private static final Duration PATIENCE = Duration.ofMinutes(15);

    @BeforeAll
    static void buildService() {
        new Program("mvn", "--batch-mode", "--quiet", "package").in(SERVICE).run().succeeded();
    }

    static IntStream runs() {
        return IntStream.range(0, 10);
    }

    private static Collector collector(int run) {
        return List.of(Collector.G1, Collector.PARALLEL, Collector.SERIAL).get(run % 3);
    }

    /** Every other run has the default interval. */
    private static String interval(int run) {
        return run % 2 == 0 ? "" : "interval=16k,";
    }

    @ParameterizedTest
    @MethodSource("runs")
    void h2(int run) {
        Result result = Jvm.unchecked(Jdk.all().get(run % Jdk.all().size()))
                .collector(collector(run))
                .agent(interval(run) + "gc,file=p.pb.gz")
                .flags("-Xmx256m", "-XX:TieredStopAtLevel=1", "-Dorders=" + ORDERS, "-Dbursts=" + BURSTS)
                .main(H2.class, TURNS * ORDERS)
                .patience(PATIENCE)
                .run()
                .succeeded();
        assertNoAlarm(result.file("p.pb.gz"));
    }

    @ParameterizedTest
    @MethodSource("runs")
    void springBoot(int run) throws InterruptedException {
        Program program = new Program(Jdk.atLeast(17).tool("java"), collector(run).flags(), "-Xmx256m",
                "-XX:TieredStopAtLevel=1", "-agentpath:" + Build.AGENT + "=" + interval(run) + "oom=off", "-Dvisits=" + VISITS,
                "-jar", SERVICE.resolve("target/shop.jar"), "--server.address=127.0.0.1", "--server.port=0");
        try (Running service = program.patience(PATIENCE).start()) {
            service.await("its port", () -> PORT.matcher(service.stdout()).find());
            String port = PORT.matcher(service.stdout()).results().findFirst().orElseThrow().group(1);
            Random random = new Random(run);
            for (int request = 1; request <= TURNS * VISITS; request++) {
                URI url = URI.create("http://127.0.0.1:" + port + "/offers?tag=t" + random.nextInt(10));
                assertThat(Http.get(url).statusCode()).isEqualTo(200);
                if (request == TURNS * VISITS || random.nextInt(TURNS * VISITS) < BURSTS) {
                    Thread.sleep(500 + random.nextInt(3000));
                }
            }
            Heapmon.text("dump", service.pid(), "--gc", "-o", service.folder().resolve("p.pb.gz"));
            assertNoAlarm(service.folder().resolve("p.pb.gz"));
        }
    }

    private static void assertNoAlarm(Path profile) {
        Report report = Heapmon.report("leaks", profile);
        System.out.println(profile + ": " + Heapmon.text("leaks", profile).lines().findFirst().orElseThrow());
        assertThat(report.sites).isNotEmpty().as("in " + profile).noneMatch(Verdicts::isUnconfirmed);
        assertThat(growing(report)).as("in " + profile).isEmpty();
    }
}
