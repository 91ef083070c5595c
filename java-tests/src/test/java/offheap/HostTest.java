package offheap;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.zip.Deflater;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import workloads.LiveSet;

/** The JVM runs unharmed while every malloc and mapping, on every thread and in every state, takes a stack. */
class HostTest {
    private static final String EVERY_CALL = "native=detail,native-interval=0,memory=256m";

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void theJvmSurvivesHooksInAwkwardPlaces(Jdk jdk) {
        Jvm jvm = Jvm.on(jdk).agent(EVERY_CALL + ",file=p.pb.gz").flags("-Xmx128m", "-Xss256k");
        Result run = jvm.scenario(HostTest.class, "doAwkwardThings", Build.LONG ? 200 : 4).run().succeeded();

        assertThat(run.stderr()).isEmpty();
        assertThat(new NativeReport(run.file("p.pb.gz")).stopReason()).isEqualTo("the JVM exited");
        Report allocated = Heapmon.report("top", run.file("p.pb.gz"), "--view", "native-alloc");
        for (String method : List.of("overflow", "spawn", "loadAndDrop", "onShortLivedThread")) {
            assertThat(allocated.under(method)).as(method).isNotEmpty();
        }
    }

    static void doAwkwardThings(String rounds) throws Exception {
        // A class whose initializer overflows the stack would be broken for good.
        ByteBuffer.allocateDirect(64);
        ExecutorService pool = Executors.newFixedThreadPool(3);
        List<Callable<Object>> tasks = new ArrayList<>();
        for (int round = 0; round < Integer.parseInt(rounds); round++) {
            tasks.add(HostTest::overflow);
            tasks.add(HostTest::spawn);
            tasks.add(HostTest::loadAndDrop);
            tasks.add(HostTest::startThread);
        }
        try {
            for (Future<Object> outcome : pool.invokeAll(tasks)) {
                outcome.get();
            }
        } finally {
            pool.shutdown();
        }
    }

    /** Allocates on the way back, at the first depth where that is possible. */
    private static Object overflow() {
        try {
            return overflow();
        } catch (StackOverflowError e) {
            return ByteBuffer.allocateDirect(64);
        }
    }

    /** JDK 11 uses vfork, whose child shares the tracker's tables. */
    private static Object spawn() throws Exception {
        int status = new ProcessBuilder("sh", "-c", "exit 7").start().waitFor();
        if (status != 7) {
            throw new AssertionError("the child ended with status " + status);
        }
        return null;
    }

    private static Object loadAndDrop() throws Exception {
        URL classes = LiveSet.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {classes}, null)) {
            Class.forName(LiveSet.class.getName(), true, loader);
        }
        System.gc();
        return null;
    }

    private static Object startThread() throws InterruptedException {
        Thread thread = new Thread(HostTest::onShortLivedThread);
        thread.start();
        thread.join();
        return null;
    }

    private static void onShortLivedThread() {
        new Deflater().end();
    }
}
