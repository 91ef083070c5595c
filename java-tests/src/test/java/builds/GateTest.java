package builds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Result;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** {@code diff --fail-above} on two builds of one program. */
class GateTest {
    private static final int PAIRS = Build.LONG ? 20 : 4;
    /** 500 MiB on four lines of one class, one after another, so that a shift of one line would pair them wrongly. */
    private static final String SOURCE = String.join("\n",
            "public class Orders {",
            "    static Object sink;",
            "    public static void main(String[] args) {%s",
            "        for (int round = 0; round < 1024; round++) {",
            "            for (int i = 0; i < 300; i++) sink = new byte[1008];",
            "            for (int i = 0; i < 125; i++) sink = new byte[1008];",
            "            for (int i = 0; i < %d; i++) sink = new byte[1008];",
            "            for (int i = 0; i < 50; i++) sink = new byte[1008];",
            "        }",
            "    }",
            "}");
    private static final Path MAIN = compile("", 25);
    private static final Path BRANCH = compile("\n// A comment that moves every line.", 75);
    private static final String GUILTY = "Orders.main(Orders.java:8)";

    @Test
    void aRiseOfTenPercentFailsWithItsLineFirstAndEqualRunsPass() {
        for (int pair = 0; pair < PAIRS; pair++) {
            Jdk jdk = Jdk.all().get(pair % Jdk.all().size());
            Path before = profile(jdk, MAIN, "");
            Path after = profile(jdk, BRANCH, "");
            assertThat(gate(before, after).exitedWith(3).stdout().lines().skip(1).findFirst()).get().asString().endsWith(GUILTY);
            JsonObject report = json(gate(before, after, "--json").exitedWith(3));
            assertThat(report.getAsJsonArray("sites").get(0).toString()).contains(GUILTY);
            assertThat(report.getAsJsonObject("total").get("bytes").getAsLong()).isCloseTo(50L << 20, within(100_000L));
            assertThat(gate(before, profile(jdk, MAIN, "")).succeeded().stdout()).startsWith("Passed");
        }
    }

    /** A filter rules the exact count out. The rise is then 6 standard deviations over the limit. */
    @Test
    void aFilteredGateGoesByTheSamples() {
        Path before = profile(Jdk.newest(), MAIN, "interval=16k,");
        Path after = profile(Jdk.newest(), BRANCH, "interval=16k,");
        assertThat(gate(before, after, "--filter", "Orders.main").exitedWith(3).stdout()).contains(" ± ", GUILTY);
        gate(before, after, "--filter", "Orders.java:6", "--fail-above", "30m").succeeded();
    }

    private static Path compile(String comment, int count) {
        return Tools.compile(Tools.write(Build.newFolder().resolve("Orders.java"), String.format(SOURCE, comment, count)), "");
    }

    private static Path profile(Jdk jdk, Path classes, String options) {
        String agent = "-agentpath:" + Build.AGENT + "=" + options + "file=p.pb.gz";
        return new Program(jdk.tool("java"), Jvm.checks(jdk), agent, "-Xmx64m", "-cp", classes, "Orders").run().succeeded().file("p.pb.gz");
    }

    private static Result gate(Path before, Path after, Object... flags) {
        return Heapmon.command("diff", before, after, "--view", "alloc", "--fail-above", "5%", List.of(flags)).run();
    }

    private static JsonObject json(Result result) {
        return JsonParser.parseString(result.stdout()).getAsJsonObject();
    }
}
