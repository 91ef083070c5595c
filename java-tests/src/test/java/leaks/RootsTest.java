package leaks;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class RootsTest {
    private static final Map<String, String> PATHS = new TreeMap<>(Map.of(
            "map", "  Holders.byId → HashMap.table → HashMap$Node.value → long[]",
            "inherited", "  Holders.account → Holders$Account.history → long[]",
            "interface", "  Holders$Limits.BACKLOG → ArrayList.elementData → long[]",
            "thread-local", "Thread.threadLocals → ThreadLocal$ThreadLocalMap.table → ThreadLocal$ThreadLocalMap$Entry.value",
            "linked", "  Holders.latest → Holders$Event.previous → Holders$Event.payload → long[]",
            "deep", "  Holders.chain → Holders$Event.payload → long[]",
            "local", "  [local variable in thread main] → Object[] → long[]",
            "soft", "  Holders.references → ArrayList.elementData → SoftReference.referent → long[]"));

    static Object[][] large;

    /** The layout of fields depends on the JDK. The short form spreads the other cases over the JDKs. */
    static List<Arguments> cases() {
        List<Arguments> cases = new ArrayList<>();
        int turn = 0;
        for (String how : PATHS.keySet()) {
            Jdk chosen = Jdk.all().get(turn++ % Jdk.all().size());
            Jdk.all().stream()
                    .filter(jdk -> Build.LONG || jdk == chosen || how.startsWith("in"))
                    .forEach(jdk -> cases.add(Arguments.of(how, jdk)));
        }
        return cases;
    }

    @ParameterizedTest
    @MethodSource("cases")
    void namesThePath(String how, Jdk jdk) {
        try (Running jvm = Jvm.on(jdk).agent("interval=64k").main(Holders.class, how).start()) {
            jvm.awaitLine("READY");
            assertThat(roots(jvm, "2m").stdout()).contains(PATHS.get(how));
            jvm.finish().succeeded();
        }
    }

    @Test
    void worksUnderEveryCollector() {
        for (Collector collector : Collector.in(Jdk.newest())) {
            Jvm command = Jvm.on(Jdk.newest()).collector(collector).flags("-Xmx256m").agent("interval=64k");
            try (Running jvm = command.main(Holders.class, "map").start()) {
                jvm.awaitLine("READY");
                assertThat(roots(jvm, "2m").stdout()).as(collector.name()).contains(PATHS.get("map"));
                jvm.finish().succeeded();
            }
        }
    }

    @Test
    void takesNoDumpThatWouldPassTheLimit() {
        try (Running jvm = Jvm.on(Jdk.newest()).agent("").scenario(RootsTest.class, "holdMany").start()) {
            jvm.awaitLine("READY");
            assertThat(roots(jvm, "1ms").stderr()).contains("No roots were looked for", "--pause-limit").doesNotContain("will now pause");
            Result whole = roots(jvm, "2m");
            assertThat(whole.stderr()).contains("will now pause");
            assertThat(whole.stdout()).contains("RootsTest.large → Object[] → byte[]");
            Heapmon.text("stop", jvm.pid());
            assertThat(Heapmon.command("leaks", jvm.pid(), "--roots").run().exitedWith(1).stderr()).contains("attach again");
            jvm.finish().succeeded();
        }
    }

    /** The loaders have one class each, which is all that the registry holds. The queues are far too long to print. */
    @ParameterizedTest
    @CsvSource({
        "defined, Backlogs.registry → ArrayList.elementData → Backlogs$Plugin.<loader> → Backlogs$Loader.ballast → byte[]",
        "instance, Backlogs.registry → ArrayList.elementData → Backlogs$Plugin.<class> → Backlogs$Plugin.<loader> → Backlogs$Loader.ballast",
        "executor, Backlogs.WORKER → ",
        "list, Backlogs.LIST → LinkedList.first → LinkedList$Node.item → Backlogs$Job.payload → byte[]"
    })
    void startsAtTheProgramsOwnField(String how, String path) {
        try (Running jvm = Jvm.on(Jdk.newest()).agent("interval=64k").main(Backlogs.class, how).start()) {
            jvm.awaitLine("READY");
            assertThat(roots(jvm, "2m").stdout()).contains(":\n  " + path);
        }
    }

    static void holdMany() throws IOException {
        large = new Object[200_000][];
        for (int i = 0; i < large.length; i++) {
            large[i] = new Object[] {new byte[256]};
        }
        System.out.println("READY");
        System.in.read();
    }

    private static Result roots(Running jvm, String limit) {
        return Heapmon.command("leaks", jvm.pid(), "--gc", "--roots", "--pause-limit", limit).run().succeeded();
    }
}
