package command;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A class, a source file and a thread with names that could pass for markup, separators or terminal commands. */
class NamesTest {
    /** The JVM allows no semicolon or slash in a class's own name. */
    static final String CLASS = "<script>\"\n\u001bc\uD83E\uDD80";
    static final String TEXT = "</script><!--;\"\\\n\u001b[2J\uD83E\uDD80";
    private static final String CLASS_ESCAPED = "<script>\"\\n\\u{1b}c\uD83E\uDD80";
    private static final String TEXT_ESCAPED = "</script><!--;\"\\\\n\\u{1b}[2J\uD83E\uDD80";

    private static Result run;
    private static Runnable kept;

    /** Is loaded under other names. */
    public static final class Model implements Runnable {
        private final Object[] held = new Object[100_000];

        @Override
        public void run() {
            for (int index = 0; index < held.length; index++) {
                held[index] = new Model[4];
            }
        }
    }

    /** A string as a class file holds it. */
    private static String constant(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new DataOutputStream(bytes).writeUTF(text);
        return bytes.toString(ISO_8859_1);
    }

    static void allocate() throws Exception {
        byte[] renamed;
        try (InputStream model = NamesTest.class.getResourceAsStream("NamesTest$Model.class")) {
            renamed = new String(model.readAllBytes(), ISO_8859_1)
                    .replace(constant("command/NamesTest$Model"), constant(CLASS))
                    .replace(constant("NamesTest.java"), constant(TEXT))
                    .getBytes(ISO_8859_1);
        }
        Class<?> loaded = new ClassLoader() {
            Class<?> define() {
                return defineClass(null, renamed, 0, renamed.length);
            }
        }.define();
        kept = (Runnable) loaded.getConstructor().newInstance();
        Thread thread = new Thread(kept, TEXT);
        thread.start();
        thread.join();
    }

    @BeforeAll
    static void profile() {
        String options = "interval=16k,gc,file=p.pb.gz,file=p.json,file=p.txt,file=p.collapsed,file=p.html";
        run = Jvm.on(Jdk.newest()).agent(options).scenario(NamesTest.class, "allocate").run().succeeded();
    }

    private static String file(String name) throws IOException {
        return Files.readString(run.file(name));
    }

    @Test
    void jsonAndPprofKeepThem() {
        Path pprof = run.file("p.pb.gz");
        for (Report report : List.of(Report.read(run.file("p.json")), Heapmon.report("top", pprof))) {
            assertThat(report.sites.get(0).className).isEqualTo(CLASS + "[]");
            assertThat(report.sites.get(0).frames.get(0)).startsWith(CLASS + ".run(" + TEXT + ":");
        }
        assertThat(Heapmon.report("top", pprof, "--by", "thread").sites.get(0).json.get("thread").getAsString())
                .isEqualTo(TEXT);
    }

    @Test
    void tablesEscapeThem() throws IOException {
        Path pprof = run.file("p.pb.gz");
        for (String table : List.of(
                file("p.txt"),
                Heapmon.text("top", pprof, "--by", "stack"),
                Heapmon.text("top", pprof, "--by", "thread"),
                Heapmon.text("top", pprof, "--lifetimes"),
                Heapmon.text("diff", pprof, pprof, "-n", 0))) {
            assertThat(table).contains(CLASS_ESCAPED + "[]", TEXT_ESCAPED).doesNotContain("\u001b");
        }
    }

    @Test
    void collapsedStacksKeepTheirLines() throws IOException {
        assertThat(file("p.collapsed").lines())
                .allMatch(line -> line.matches("\\P{Cc}+ \\d+"))
                .anyMatch(line -> line.contains(";" + CLASS_ESCAPED + ".run;" + CLASS_ESCAPED + "[] "));
    }

    @Test
    void thePageHoldsThemAsData() throws IOException {
        String data = file("p.html").split("<script id=\"report\" type=\"application/json\">")[1].split("</script>")[0];
        assertThat(data).doesNotContain("<");
        assertThat(JsonParser.parseString(data).getAsJsonObject().getAsJsonArray("names"))
                .extracting(JsonElement::getAsString)
                .contains(CLASS + "[]", CLASS + ".run", TEXT);
    }
}
