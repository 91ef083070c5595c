package command;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Program;
import harness.Running;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import org.junit.jupiter.api.Test;

class QueryLoadTest {
    private static final int QUERIES = Build.LONG ? 10_000 : 1_000;
    /** A profile of the holder takes several times as much, so one kept for each query would show. */
    private static final int SLACK_KIB = 512;

    /** {@code merge} asks once for each pid that it is given. */
    private static void query(Running jvm, int times) {
        Heapmon.command("merge", Collections.nCopies(times, jvm.pid()), "-o", "sum.txt")
                .patience(Duration.ofMinutes(30))
                .run()
                .succeeded();
    }

    private static long status(Running jvm, String field) throws IOException {
        return Files.readAllLines(Path.of("/proc/" + jvm.pid() + "/status")).stream()
                .filter(line -> line.startsWith(field + ":"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    private static String jniReferences(Running jvm) {
        String threads = new Program(Jdk.newest().tool("jcmd"), jvm.pid(), "Thread.print").run().succeeded().stdout();
        return threads.lines().filter(line -> line.startsWith("JNI global refs")).findFirst().orElseThrow();
    }

    private static int descriptors(Running jvm) {
        return new File("/proc/" + jvm.pid() + "/fd").list().length;
    }

    @Test
    void queriesLeaveTheJvmNoBiggerAndTheSamplesAsTheyWere() throws IOException {
        Jvm quiet = Jvm.on(Jdk.newest()).flags("-Xint", "-XX:+UseSerialGC").agent("");
        try (Running jvm = Holders.start(Holders.program(quiet, 16))) {
            long held = Heapmon.report("top", jvm.pid(), "--gc").bytesUnder("hold");
            query(jvm, 100);
            String references = jniReferences(jvm);
            long residentKib = status(jvm, "RssAnon");
            long threads = status(jvm, "Threads");
            int descriptors = descriptors(jvm);

            query(jvm, QUERIES);

            long growthKib = status(jvm, "RssAnon") - residentKib;
            System.out.println(QUERIES + " queries grew the JVM by " + growthKib + " KiB");
            assertThat(growthKib).isLessThan(SLACK_KIB);
            assertThat(status(jvm, "Threads")).isEqualTo(threads);
            jvm.await("the last connection's end", () -> descriptors(jvm) <= descriptors);
            assertThat(jniReferences(jvm)).isEqualTo(references);
            assertThat(Heapmon.report("top", jvm.pid()).bytesUnder("hold")).isPositive().isEqualTo(held);
            assertThat(Heapmon.json("stats", jvm.pid()).get("state").getAsString()).isEqualTo("sampling");
        }
    }
}
