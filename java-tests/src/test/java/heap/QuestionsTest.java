package heap;

import static heap.HeapReport.list;
import static heap.HeapReport.retained;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The questions that follow the first screen, on two dumps of one JVM. */
class QuestionsTest {
    private static final int THREADS = 20;
    private static final int LOADERS = 50;
    private static final String SECRET = "hunter2";

    static final ThreadLocal<byte[]> CONTEXT = new ThreadLocal<>();
    static final List<Object> plugins = new ArrayList<>();
    static final List<String> passwords = new ArrayList<>();

    private static Path before;
    private static Path after;

    @BeforeAll
    static void dump() {
        before = Build.newFolder().resolve("before.hprof");
        after = before.resolveSibling("after.hprof");
        try (Running jvm = Programs.scenario(Jvm.on(Jdk.newest()), QuestionsTest.class, "fill")) {
            Heapmon.text("heap", jvm.pid(), "--keep", before);
            jvm.send("");
            jvm.awaitLine("GROWN");
            Heapmon.text("heap", jvm.pid(), "--keep", after);
        }
    }

    static void fill() throws Exception {
        CountDownLatch started = new CountDownLatch(THREADS);
        for (int i = 0; i < THREADS; i++) {
            Thread thread = new Thread(() -> work(started), "wörker→" + i);
            thread.setDaemon(true);
            thread.start();
        }
        started.await();
        for (int i = 0; i < LOADERS; i++) {
            plugins.add(new PluginLoader().plugin());
        }
        for (String line : List.of("READY", "GROWN")) {
            for (int i = 0; i < 1000; i++) {
                passwords.add(SECRET.repeat(200));
            }
            System.out.println(line);
            System.in.read();
        }
    }

    private static void work(CountDownLatch started) {
        CONTEXT.set(new byte[200_000]);
        long[] scratch = new long[10_000];
        started.countDown();
        while (!Thread.interrupted()) {
            LockSupport.park();
        }
        Reference.reachabilityFence(scratch);
    }

    public static final class Plugin {
        static final byte[] TABLE = new byte[50_000];
    }

    static final class PluginLoader extends ClassLoader {
        Class<?> plugin() throws IOException, ClassNotFoundException {
            try (InputStream file = QuestionsTest.class.getResourceAsStream("QuestionsTest$Plugin.class")) {
                byte[] code = file.readAllBytes();
                return Class.forName(defineClass(null, code, 0, code.length).getName(), true, this);
            }
        }
    }

    @Test
    void likeThreadsAndLoadersAreOneRowEach() {
        HeapReport report = new HeapReport(after);
        JsonObject threadLocals = report.holder("ThreadLocal$ThreadLocalMap$Entry.value → byte[]");
        assertThat(retained(threadLocals)).isEqualTo(THREADS * 200_016L);
        assertThat(threadLocals.get("path").getAsString()).startsWith("[thread wörker→");
        assertThat(retained(report.holder("[local variable in thread wörker"))).isEqualTo(THREADS * 80_016L);
        assertThat(retained(report.holder("QuestionsTest.plugins"))).isBetween(LOADERS * 50_016L, LOADERS * 53_000L);
    }

    @Test
    void threadsShowTheirStacksAndThreadLocals() {
        JsonObject thread = new HeapReport(after, "--threads").row("threads", "name", "wörker→7");
        assertThat(thread.get("thread_local_bytes").getAsLong()).isBetween(200_016L, 201_000L);
        assertThat(thread.get("stack_bytes").getAsLong()).isBetween(80_016L, 81_000L);
        assertThat(Heapmon.text("heap", after, "--threads")).contains("long[] of 78.1 KiB in heap.QuestionsTest.work(QuestionsTest.java:");
    }

    @Test
    void loadersShowTheirPathAndDuplicateClasses() {
        HeapReport report = new HeapReport(after, "--loaders");
        JsonObject loaders = report.row("loaders", "class", "PluginLoader");
        assertThat(loaders.get("count").getAsInt()).isEqualTo(LOADERS);
        assertThat(loaders.get("path").getAsString()).startsWith("QuestionsTest.plugins → ArrayList.elementData");
        assertThat(report.row("duplicate_classes", "class", "$Plugin").get("copies").getAsInt()).isEqualTo(LOADERS);
    }

    @Test
    void aClassIsNamedAsPeopleTypeIt() {
        for (String name : List.of("PluginLoader", "heap.QuestionsTest.PluginLoader", "heap/QuestionsTest$PluginLoader", "*pluginload*")) {
            assertThat(Heapmon.text("heap", after, "--paths", name)).containsPattern("50 +100.0% +QuestionsTest.plugins");
        }
        assertThat(Heapmon.command("heap", after, "--paths", "Missing").run().exitedWith(1).stderr()).contains("--classes");
    }

    @Test
    void aVerbForProfilesNamesTheOneForDumps() {
        assertThat(Heapmon.command("top", after).run().exitedWith(1).stderr()).contains("`heapmon heap` reads it");
    }

    @Test
    void diffNamesTheHolderThatGrew() {
        JsonObject first = list(Heapmon.json("diff", before, after), "holders").get(0);
        assertThat(first.get("path").getAsString()).isEqualTo("QuestionsTest.passwords → ArrayList.elementData");
        assertThat(first.get("change_bytes").getAsLong()).isBetween(1_440_000L, 1_450_000L);
        assertThat(Heapmon.text("diff", after, before)).containsPattern("-1.38 MiB .* QuestionsTest.passwords");
    }

    @Test
    void contentsAreShownOnlyOnRequest() throws IOException {
        List<Object> questions = List.of("heap", after, "--children", "passwords", "--classes", "--threads", "--loaders");
        assertThat(Heapmon.text(questions) + Heapmon.json(questions)).contains("2.00k × String").doesNotContain(SECRET);
        assertThat(Files.readString(page())).doesNotContain(SECRET);
        assertThat(Heapmon.text(questions, "--contents")).contains(SECRET);
    }

    @Test
    void thePageWalksDownTheTree() throws IOException {
        Path page = page();
        String clicks = "<script>[...document.querySelectorAll('tbody button')].find(b => b.textContent.includes('plugins')).click();"
                + "document.body.dataset.opened = find('tbody').innerText; for (const each of VIEWS) choose(each);</script>";
        Files.writeString(page, Files.readString(page) + clicks);
        String shown = new Program(Needs.program("chromium"), "--headless", "--no-sandbox", "--disable-gpu",
                "--disable-background-networking", "--user-data-dir=user", "--dump-dom", page.toUri()).run().succeeded().stdout();
        assertThat(shown).containsPattern("data-opened=\"[^\"]*TABLE: byte\\[]").contains("<b>heap.QuestionsTest$Plugin</b>");
    }

    private static Path page() {
        return Heapmon.command("heap", after, "-o", "heap.html").run().succeeded().file("heap.html");
    }
}
