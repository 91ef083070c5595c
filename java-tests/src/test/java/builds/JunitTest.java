package builds;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Result;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/** The annotations in real JUnit, with only the adapters' jar added to the class path. */
class JunitTest {
    private static final String JUNIT = "junit-platform-console-standalone";
    private static final Map<String, String> FAILURES = Map.of(
            "failsOneByteOver", "over the budget of 1,023 bytes: allocated 1,024 bytes.*byte\\[] at cases.Cases.failsOneByteOver\\(",
            "failsByItsOwnAssertion", "^its own",
            "failsOnAnExecutor", "over the budget.*50,00\\d,\\d+ bytes on \"pooled\".*at cases.Cases.fiftyMegabytes\\(",
            "failsWithNoBudget", "needs bytes or objects",
            "failsAsAFactory", "cannot check a @TestFactory",
            "failsWithAParameter", "over the budget of 100 bytes",
            "failsWithOneSmallObjectInTenRuns", "last 50 of 100 runs.* 5 x byte\\[] at cases.Cases.failsWithOne.*What holds.*Cases.cache",
            "failsWithAnArrayThatDoubles", "byte\\[] at cases.Cases.failsWithAnArray.*What holds.*Cases.LOG",
            "failsWithALeakOnAnOldThread", "long\\[] at cases.Cases.lambda\\$failsWithALeak.*What holds.*Cases.LISTENERS");
    private static final int PASSING = 7;
    private static String classPath;

    @BeforeAll
    static void compile() {
        Path classes = Tools.compile(Tools.RESOURCES.resolve("Cases.java"), Tools.classPath(Tools.adapters(), JUNIT));
        classPath = Tools.classPath(classes, Tools.adapters(), JUNIT);
    }

    static List<Jdk> jdks() {
        return Build.LONG ? Jdk.all() : List.of(Jdk.newest());
    }

    /** Side by side if JUnit may, which must not make one test's allocation another's. */
    @ParameterizedTest
    @MethodSource("jdks")
    void eachCasePassesOrFailsForItsReason(Jdk jdk) throws Exception {
        Map<String, String> messages = messages(Tools.withCommand(junit(jdk, List.of(), "--select-class=cases.Cases",
                "--config=junit.jupiter.execution.parallel.enabled=true",
                "--config=junit.jupiter.execution.parallel.mode.default=concurrent")).run());
        assertThat(messages).hasSize(FAILURES.size() + PASSING).containsKeys(FAILURES.keySet().toArray(String[]::new));
        assertThat(messages).allSatisfy((name, message) ->
                assertThat(message).as(name).containsPattern("(?s)" + FAILURES.getOrDefault(name, "\\A\\z")));
    }

    @Test
    void aLeakOnAnOldThreadIsFoundBesideARunningProfileAndWithoutTheCommand() throws Exception {
        List<String> flags = List.of("-agentpath:" + Build.AGENT, "-Dheapmon.command=/nowhere/heapmon");
        assertThat(messages(junit(Jdk.all().get(0), flags, "--select-method=cases.Cases#failsWithALeakOnAnOldThread").run()).values())
                .singleElement().asString().contains("long[] at cases.Cases.lambda$", "put heapmon on the PATH");
    }

    @Test
    void retentionIsNotJudgedWithoutCollections() throws Exception {
        Result run = junit(Jdk.newest(), List.of("-XX:+DisableExplicitGC"), "--select-method=cases.Cases#passesWithBoth").run();
        assertThat(messages(run).get("passesWithBoth")).contains("remove -XX:+DisableExplicitGC");
    }

    private static Program junit(Jdk jdk, List<String> flags, String... arguments) {
        return new Program(jdk.tool("java"), Jvm.checks(jdk), flags, "-XX:TieredStopAtLevel=1", "-cp", classPath,
                "org.junit.platform.console.ConsoleLauncher", "execute", "--reports-dir=.", List.of(arguments));
    }

    /** By the name of the method; empty for one that passed. */
    private static Map<String, String> messages(Result run) throws Exception {
        NodeList cases = DocumentBuilderFactory.newInstance().newDocumentBuilder()
                .parse(run.file("TEST-junit-jupiter.xml").toFile()).getElementsByTagName("testcase");
        Map<String, String> messages = new HashMap<>();
        for (int index = 0; index < cases.getLength(); index++) {
            Element test = (Element) cases.item(index);
            Element first = (Element) test.getElementsByTagName("*").item(0);
            String message = first.getTagName().equals("system-out") ? "" : first.getAttribute("message") + ".";
            messages.put(test.getAttribute("name").replaceAll("\\(.*", ""), message);
        }
        return messages;
    }
}
