package command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonParser;
import harness.Build;
import harness.Heapmon;
import harness.Http;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** {@code heapmon serve} between real JVMs and real clients, on loopback ports that the system picks. */
class ServeTest {
    private static volatile byte[] garbage;

    private static Running serve(Object... arguments) {
        return Heapmon.command("serve", List.of(arguments), "--listen", "127.0.0.1:0").start();
    }

    private static URI address(Running server) {
        return URI.create(server.awaitLine("Serving on"));
    }

    static String group(String pattern, String text) {
        Matcher matcher = Pattern.compile(pattern).matcher(text);
        assertThat(matcher.find()).as("%s in %s", pattern, text).isTrue();
        return matcher.group(1);
    }

    private static Program pprof(URI url) {
        return new Program(Needs.program("go"), "tool", "pprof", "-top", "-unit=B", "-symbolize=none", url)
                .env("PPROF_TMPDIR", Build.newFolder());
    }

    private static long heldIn(String pprofTop) {
        return Long.parseLong(group("(?m)^ *(\\d+)B .* command\\.Holder\\.hold$", pprofTop));
    }

    static void holdAndTrickle() throws IOException {
        Executors.newSingleThreadScheduledExecutor().scheduleWithFixedDelay(ServeTest::trickle, 0, 20, MILLISECONDS);
        Holder.main(new String[] {String.valueOf(Holders.MEBIBYTES)});
    }

    private static void trickle() {
        garbage = new byte[128 << 10];
    }

    @Test
    void goToolPprofReadsTheUrls() {
        Jvm sampled = Jvm.on(Jdk.newest()).agent("interval=" + Holders.INTERVAL);
        try (Running jvm = Holders.start(sampled.scenario(ServeTest.class, "holdAndTrickle"));
                Running server = serve(jvm.pid(), "--allow-gc")) {
            URI base = address(server);
            String heap = pprof(base.resolve("debug/pprof/heap?gc=1")).run().succeeded().stdout();
            assertThat(heap).contains("Type: inuse_space");
            Holders.assertHeld(heldIn(heap));
            String allocs = pprof(base.resolve("debug/pprof/allocs")).run().succeeded().stdout();
            assertThat(allocs).contains("Type: alloc_space");
            Holders.assertHeld(heldIn(allocs));

            String lastSecond = pprof(base.resolve("debug/pprof/allocs?seconds=1")).run().succeeded().stdout();
            assertThat(List.of(lastSecond, Heapmon.text("top", jvm.pid(), "--for", "1s")))
                    .allMatch(table -> table.contains("ServeTest.trickle") && !table.contains("Holder.hold"));
            assertThat(Http.get(base).body()).startsWith("<!doctype html>").contains("command.Holder.hold");
        }
    }

    private static JsonArray query(URI prometheus, String expression) {
        var reply = Http.get(prometheus.resolve("api/v1/query?query=" + URLEncoder.encode(expression, UTF_8)));
        return reply.statusCode() != 200
                ? new JsonArray()
                : JsonParser.parseString(reply.body()).getAsJsonObject().getAsJsonObject("data").getAsJsonArray("result");
    }

    @Test
    void prometheusScrapesIt() throws IOException {
        Path prometheusProgram = Needs.program("prometheus");
        Jvm named = Jvm.on(Jdk.newest()).agent("label=k8s.pod=shop-1,label=job=batch,interval=" + Holders.INTERVAL);
        Path folder = Build.newFolder();
        try (Running jvm = Holders.start(named.scenario(ServeTest.class, "holdUnderAwkwardNames"));
                Running server = serve(jvm.pid(), "--token-file", folder.resolve("token"))) {
            Holders.hold(jvm);
            Heapmon.text("top", jvm.pid(), "--gc");
            URI base = address(server);
            // With the server as its proxy, Prometheus sends the recipe's name for it, which gets in only with the token.
            String settings = "    scrape_interval: 1s\n    proxy_url: " + base + "\nrule_files: [rules.yml]\n";
            Files.writeString(folder.resolve("prometheus.yml"), Recipes.with("job_name").replace("/etc/heapmon/", "") + settings);
            Files.writeString(folder.resolve("rules.yml"), Recipes.with("HeapLeak"));
            try (Running prometheus = new Program(prometheusProgram, "--config.file=prometheus.yml",
                    "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0").in(folder).start()) {
                String listening = "Listening on\" address=(\\S+)\\s";
                prometheus.await("its port", () -> Pattern.compile(listening).matcher(prometheus.stderr()).find());
                URI api = URI.create("http://" + group(listening, prometheus.stderr()) + "/");
                String held = "heapmon_site_in_use_bytes{site=~'command.Holder.hold.*',k8s_pod='shop-1',exported_job='batch',pid='" + jvm.pid() + "'}";
                prometheus.await("a scrape", () -> !query(api, held).isEmpty());

                Holders.assertHeld(query(api, held).get(0).getAsJsonObject().getAsJsonArray("value").get(1).getAsLong());
                assertThat(query(api, "heapmon_site_in_use_bytes"))
                        .extracting(series -> series.getAsJsonObject().getAsJsonObject("metric").get("site").getAsString())
                        .anyMatch(site -> site.startsWith(NamesTest.CLASS + ".run(" + NamesTest.TEXT));
            }
            Files.writeString(folder.resolve("metrics"), Http.get(base.resolve("metrics")).body());
            new Program("sh", "-c", "\"$0\" check metrics < metrics", Needs.program("promtool")).in(folder).run().succeeded();
        }
    }

    static void holdUnderAwkwardNames() throws Exception {
        NamesTest.allocate();
        Holder.main(new String[0]);
    }

    @Test
    void itAddsUpJvmsAndOutlivesThem() {
        try (Running first = Holders.withAgent();
                Running second = Holders.withAgent();
                Running paused = Holders.start(Holders.program(Jvm.on(Jdk.newest()).agent("paused")));
                Running server = serve(first.pid(), second.pid(), paused.pid())) {
            URI base = address(server);
            Holders.assertHeld(heldIn(pprof(base.resolve("debug/pprof/allocs")).run().succeeded().stdout()) / 2);

            first.finish().succeeded();
            assertThat(Http.get(base.resolve("metrics")).body())
                    .contains("heapmon_up{pid=\"" + first.pid() + "\"} 0", "heapmon_up{pid=\"" + second.pid() + "\"} 1");
            assertThat(Http.get(base.resolve("debug/pprof/heap?debug=1")).body())
                    .contains("Left out, having exited: pid " + first.pid(), "not having sampled yet: pid " + paused.pid());
            Holders.assertHeld(heldIn(pprof(base.resolve("debug/pprof/allocs")).run().succeeded().stdout()) / 2);
            assertThat(Http.get(base.resolve("?pid=" + first.pid())).statusCode()).isEqualTo(503);

            second.finish().succeeded();
            assertThat(Http.get(base.resolve("metrics")).body()).contains("heapmon_jvms 0");
            server.signal("TERM");
            server.finish().succeeded();
        }
    }
}
