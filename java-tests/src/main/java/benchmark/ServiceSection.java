package benchmark;

import harness.Build;
import harness.Heapmon;
import harness.Http;
import harness.Jdk;
import harness.Program;
import harness.Running;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.ToDoubleFunction;
import java.util.regex.Pattern;

/** A Spring Boot service under wrk, with the agent and scraped through {@code heapmon serve}, beside one without. */
final class ServiceSection implements Section {
    private static final Path PROJECT = Path.of("service").toAbsolutePath();
    private static final Pattern PORT = Pattern.compile("Tomcat started on port (\\d+) ");
    private static final int WARM_UP_SECONDS = 35;
    private static final int ROUND_SECONDS = 10;
    private static final int ROUNDS = 6;

    private final Jdk jdk = Jdk.atLeast(17);

    @Override
    public void run() {
        new Program("mvn", "--batch-mode", "--quiet", "package").in(PROJECT).run().succeeded();
        List<Wrk> plain = new ArrayList<>();
        List<Wrk> sampled = new ArrayList<>();
        try (Running without = start();
                Running with = start("-agentpath:" + Build.AGENT);
                Running server = Heapmon.command("serve", with.pid(), "--listen", "127.0.0.1:0").start()) {
            URI sidecar = URI.create(server.awaitLine("Serving on"));
            List.of(without, with).forEach(service -> new Wrk(url(service), WARM_UP_SECONDS));
            Executor midway = CompletableFuture.delayedExecutor(ROUND_SECONDS / 2, TimeUnit.SECONDS);
            for (int round = 0; round < ROUNDS; round++) {
                plain.add(new Wrk(url(without), ROUND_SECONDS));
                CompletableFuture<Void> scrape = CompletableFuture.runAsync(() -> scrape(sidecar), midway);
                sampled.add(new Wrk(url(with), ROUND_SECONDS));
                scrape.join();
            }
        }
        print(plain, sampled);
    }

    private Running start(String... flags) {
        Running service = new Program(jdk.tool("java"), "-Xms512m", "-Xmx512m", "-XX:+UseG1GC", List.of(flags), "-jar",
                PROJECT.resolve("target/shop.jar"), "--server.address=127.0.0.1", "--server.port=0").start();
        service.await("its port", () -> PORT.matcher(service.stdout()).find());
        return service;
    }

    private static URI url(Running service) {
        String port = PORT.matcher(service.stdout()).results().findFirst().orElseThrow().group(1);
        return URI.create("http://127.0.0.1:" + port + "/offers?tag=t3");
    }

    /** As Prometheus and a profile store would. */
    private static void scrape(URI sidecar) {
        String metrics = Http.get(sidecar.resolve("metrics")).body();
        if (!metrics.contains("site=\"shop.Shop.") || Http.get(sidecar.resolve("debug/pprof/allocs")).statusCode() != 200) {
            throw new AssertionError("a scrape failed:\n" + metrics);
        }
    }

    private void print(List<Wrk> plain, List<Wrk> sampled) {
        String caption = String.format(
                "Spring Boot on %s under wrk, with %d connections on loopback. Two JVMs take turns for %d rounds of %d s;"
                        + " the agent's is scraped for metrics and a profile in each. Median and range.",
                jdk, Wrk.CONNECTIONS, ROUNDS, ROUND_SECONDS);
        try (Table table = new Table(caption, "", "No agent", "Agent, scraped", "Ratio")) {
            compare(table, "Requests a second", series(plain, Wrk::requestsPerSecond), series(sampled, Wrk::requestsPerSecond), 0);
            compare(table, "p99, ms", series(plain, Wrk::p99Millis), series(sampled, Wrk::p99Millis), 1);
            table.row("Requests lost", losses(plain), losses(sampled), "");
        }
    }

    private static void compare(Table table, String name, Series plain, Series sampled, int decimals) {
        table.row(name, plain.format(decimals), sampled.format(decimals), sampled.over(plain).format(3));
    }

    private static Series series(List<Wrk> runs, ToDoubleFunction<Wrk> figure) {
        return new Series(runs.stream().mapToDouble(figure).toArray());
    }

    private static String losses(List<Wrk> runs) {
        return runs.stream().mapToLong(Wrk::lost).sum() + " of " + runs.stream().mapToLong(Wrk::requests).sum();
    }
}
