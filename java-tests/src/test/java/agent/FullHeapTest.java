package agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Result;
import harness.Running;
import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Where the agent needs the heap and there is none, it fails, and the JVM lives. */
class FullHeapTest {
    private static final byte[] FULL = {'F', 'U', 'L', 'L', '\n'};
    private static final int ROUNDS = 4;

    private static Object[] chain;

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void aCallOfTheApiThrows(Jdk jdk) {
        Result run = small(jdk).flags("-Xlog:gc").agent("interval=16k,oom=off").scenario(FullHeapTest.class, "query").run().succeeded();
        assertThat(run.figure("THROWN")).isEqualTo(ROUNDS);
        assertThat(run.stdout().lines().filter(line -> line.contains("Pause Full")).count())
                .as("a recursion would take over 800").isBetween((long) ROUNDS, 100L * ROUNDS);
    }

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void anAttachIsRefusedAndALaterOneWorks(Jdk jdk) {
        try (Running jvm = small(jdk).flags("-XX:+StartAttachListener").scenario(FullHeapTest.class, "stayFull").start()) {
            jvm.send("");
            jvm.awaitLine("FULL");
            assertThat(Heapmon.command("attach", jvm.pid()).run().exitedWith(1).stderr()).contains("did not load the agent");
            assertThat(jvm.stderr()).contains("the heap is full");
            jvm.send("");
            jvm.awaitLine("EMPTY");
            Heapmon.text("attach", jvm.pid());
            jvm.finish().succeeded();
        }
    }

    private static Jvm small(Jdk jdk) {
        return Jvm.on(jdk).collector(Collector.SERIAL).flags("-Xmx16m", "-XX:-UseTLAB");
    }

    /** With a little more room each time, so that each allocation on the way is the one that fails. */
    static void query() {
        HeapMonitor.liveTraces();
        int thrown = 0;
        for (int round = 0; round < ROUNDS; round++) {
            try {
                fill();
                for (int link = 0; link < round; link++) {
                    chain = (Object[]) chain[0];
                }
                HeapMonitor.liveTraces();
            } catch (OutOfMemoryError expected) {
                thrown++;
            }
        }
        chain = null;
        System.out.println("THROWN " + thrown);
    }

    static void stayFull() throws IOException {
        // A first write and a first read allocate.
        System.out.write(FULL, FULL.length - 1, 1);
        System.in.read();
        fill();
        System.out.write(FULL, 0, FULL.length);
        System.in.read();
        chain = null;
        System.out.println("EMPTY");
        System.in.read();
    }

    private static void fill() {
        // A full heap could not resolve the class of the handlers.
        OutOfMemoryError.class.getModifiers();
        for (int length = 1 << 12; length > 0; length /= 64) {
            try {
                while (true) {
                    Object[] link = new Object[length];
                    link[0] = chain;
                    chain = link;
                }
            } catch (OutOfMemoryError expected) {
                // Smaller ones may still fit.
            }
        }
    }
}
