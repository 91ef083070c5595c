package leaks;

import static leaks.Verdicts.growing;
import static leaks.Verdicts.verdict;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import example.Shop;
import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.H2;

@Execution(ExecutionMode.CONCURRENT)
class LeaksTest {
    /** The leak gets about 380 samples, so 30% is five standard deviations. At the default interval it is three. */
    private static final int SECONDS = Build.LONG ? 30 : 12;
    private static final String INTERVAL = Build.LONG ? "interval=512k" : "interval=64k";

    static Stream<Arguments> jvms() {
        List<Jdk> jdks = Build.LONG ? Jdk.all() : List.of(Jdk.newest());
        return jdks.stream().flatMap(jdk -> Stream.of(Collector.G1, Collector.PARALLEL, Collector.ZGC)
                .filter(collector -> collector.isIn(jdk))
                .map(collector -> Arguments.of(jdk, collector)));
    }

    @ParameterizedTest
    @MethodSource("jvms")
    void onlyTheLeakGrowsAndItsFieldIsNamed(Jdk jdk, Collector collector) {
        Jvm jvm = Jvm.on(jdk).collector(collector).flags("-Xmx2g").agent(INTERVAL);
        try (Running shop = jvm.scenario(LeaksTest.class, "openShop", SECONDS).start()) {
            double trueRate = Double.parseDouble(shop.awaitLine("LEAKED_BYTES_PER_SECOND"));
            Heapmon.text("dump", shop.pid(), "--gc", "-o", shop.folder().resolve("shop.pb.gz"));
            Report saved = Heapmon.report("leaks", shop.folder().resolve("shop.pb.gz"));

            assertThat(growing(saved)).as("in " + shop.folder()).isNotEmpty().allMatch(site -> site.isUnder("subscribe"));
            double rate = growing(saved).get(0).json.get("bytes_per_second").getAsDouble();
            System.out.printf("%s, %s: the leak's rate is off by %+.1f%%%n", jdk, collector, 100 * (rate / trueRate - 1));
            assertThat(rate).isCloseTo(trueRate, withinPercentage(30));
            assertThat(verdict(largestUnder(saved, "loadPicture"))).isEqualTo("level");
            assertThat(verdict(largestUnder(saved, "openSession"))).isEqualTo("turning-over");

            Program tooStrict = Heapmon.command("leaks", "shop.pb.gz", "--fail-above", (long) trueRate / 3 + "/s");
            assertThat(tooStrict.in(shop.folder()).run().exitedWith(3).stdout()).containsPattern("^Failed.*\n.* at example.Listener");
            Heapmon.command("leaks", "shop.pb.gz", "--fail-above", "1g/s").in(shop.folder()).run().succeeded();

            Result live = Heapmon.command("leaks", shop.pid(), "--gc", "--roots", "--pause-limit", "2m").run().succeeded();
            assertThat(live.stderr()).contains("will now pause");
            assertThat(live.stdout()).contains("Registry.listeners → ArrayList.elementData → Listener.inbox → byte[]");
        }
    }

    /** A busy machine may hold the shop back, so its pace is measured. */
    static void openShop(String seconds) throws InterruptedException {
        long opened = System.nanoTime();
        Executors.newSingleThreadScheduledExecutor().schedule(() -> {
            double leakedBytes = Shop.requestsServed() * (Shop.INBOX_BYTES + 16.0);
            System.out.println("LEAKED_BYTES_PER_SECOND " + leakedBytes * 1e9 / (System.nanoTime() - opened));
        }, Long.parseLong(seconds), TimeUnit.SECONDS);
        Shop.main(new String[] {"600"});
    }

    @Test
    void promotedGarbageIsNotCalledALeak() {
        Result run = Jvm.on(Jdk.newest())
                .collector(Collector.PARALLEL)
                .flags("-Xms2g", "-Xmx2g", "-Xmn32m", "-XX:+AlwaysTenure")
                .agent("interval=64k,file=shop.pb.gz")
                .main(Shop.class, 6)
                .run()
                .succeeded();
        Report report = Heapmon.report("leaks", run.file("shop.pb.gz"));
        assertThat(growing(report)).isEmpty();
        assertThat(verdict(largestUnder(report, "openSession"))).isEqualTo("unclear");
        assertThat(report.notes()).anyMatch(note -> note.contains("old generation"));
        assertThat(Heapmon.command("leaks", run.file("shop.pb.gz"), "--fail-above", 0, "--json").run().exitedWith(4).stdout())
                .contains("\"undecided\"", "with --gc");
    }

    static IntStream runs() {
        return IntStream.range(0, Build.LONG ? 10 : 1);
    }

    /** By design one profile in a hundred may raise a false alarm. Sites that churn as these do are far from that. */
    @ParameterizedTest
    @MethodSource("runs")
    void steadyH2HasNoGrowingSite(int index) {
        Jdk jdk = Jdk.all().get((Jdk.all().size() - 1 + index) % Jdk.all().size());
        String options = INTERVAL + ",gc,file=h2.pb.gz";
        // Until each of the first rows has been replaced, the site that replaces them does grow.
        int orders = Build.LONG ? 20_000 : 5_000;
        Result run = Jvm.on(jdk).agent(options).flags("-Dorders=" + orders).main(H2.class, 4 * orders).run().succeeded();
        Report report = Heapmon.report("leaks", run.file("h2.pb.gz"));
        assertThat(report.sites).isNotEmpty();
        assertThat(growing(report)).as("in " + run.folder()).isEmpty();
    }

    @Test
    void whatCannotBeJudgedIsRefusedWithARemedy() {
        Result run = Jvm.on(Jdk.newest()).agent("gc,file=a.pb.gz").main(Shop.class, 1).run().succeeded();
        Heapmon.command("merge", "a.pb.gz", "a.pb.gz", "-o", "sum.pb.gz").in(run.folder()).run().succeeded();
        assertThat(refusal(run, "sum.pb.gz")).contains("the profile of one JVM");
        assertThat(refusal(run, "a.pb.gz", "--roots")).contains("needs a running JVM");
        assertThat(refusal(run, "a.pb.gz", "--view", "native")).contains("native=detail");
    }

    private static String refusal(Result run, String... arguments) {
        return Heapmon.command("leaks", List.of(arguments)).in(run.folder()).run().exitedWith(1).stderr();
    }

    private static Report.Site largestUnder(Report report, String method) {
        return report.under(method).stream().max(Comparator.comparingLong(site -> site.bytes)).orElseThrow();
    }
}
