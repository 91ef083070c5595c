package agent;

import static agent.Sampled.SELDOM;
import static agent.Sampled.at;
import static agent.Sampled.await;
import static agent.Sampled.collect;
import static agent.Sampled.exactly;
import static org.assertj.core.api.Assertions.assertThat;

import agent.Checks.Check;
import dev.heapmon.HeapMonitor;
import harness.Report;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/** The {@code onCollected} hook. */
final class ListenerChecks {
    @Check
    static void aListenerHearsOfEachDeathOnceWithNoQueryAndUntilClosed() throws Exception {
        AtomicInteger heard = new AtomicInteger();
        AutoCloseable subscription = countInto(heard);
        for (int start = 1; start <= 2; start++) {
            int expected = 100 * start;
            HeapMonitor.start(SELDOM, 0);
            exactly(() -> doomed(100));
            System.gc();
            await("the deaths", () -> heard.get() == expected);
            collect();
            HeapMonitor.stop();
        }
        subscription.close();
        subscription.close();
        HeapMonitor.start(SELDOM, 0);
        exactly(() -> doomed(100));
        collect();
        assertThat(heard).hasValue(200);
        await("the end of the listener's thread", () -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("heapmon-listener")));
    }

    @Check
    static void aListenerThatThrowsStaysSubscribed() throws Exception {
        AtomicInteger heard = new AtomicInteger();
        AtomicInteger uncaught = new AtomicInteger();
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> uncaught.incrementAndGet());
        AutoCloseable subscription = HeapMonitor.onCollected(dead -> {
            heard.addAndGet(at("doomed", dead).size());
            throw new StackOverflowError("on purpose");
        });
        HeapMonitor.start(SELDOM, 0);
        for (int round = 0; round < 3; round++) {
            exactly(() -> doomed(10));
            collect();
        }
        await("all three rounds", () -> heard.get() == 30);
        subscription.close();
        assertThat(uncaught).hasValue(0);
    }

    @Check
    static void aListenerThatHangsHoldsUpNothingAndItsLossIsCounted() throws Exception {
        Semaphore gate = new Semaphore(0);
        AtomicInteger heard = new AtomicInteger();
        AutoCloseable hanging = HeapMonitor.onCollected(dead -> gate.acquireUninterruptibly());
        AutoCloseable prompt = countInto(heard);
        HeapMonitor.start("memory=1m,interval=" + SELDOM);
        for (int round = 1; round <= 5; round++) {
            int expected = 500 * round;
            exactly(() -> doomed(500));
            collect();
            await("the other listener", () -> heard.get() == expected);
        }
        HeapMonitor.dump(Path.of("hanging.json"));
        HeapMonitor.stop();
        hanging.close();
        prompt.close();
        gate.release(1000);
        assertThat(Report.read(Path.of("hanging.json")).stats().get("undelivered_samples").getAsLong()).isGreaterThan(500);
    }

    @Check
    static void aListenerMayUseTheWholeApi() throws Exception {
        AutoCloseable subscription = HeapMonitor.onCollected(dead -> {
            HeapMonitor.sync();
            HeapMonitor.liveTraces();
            HeapMonitor.stop();
        });
        HeapMonitor.start(SELDOM, 0);
        exactly(() -> doomed(10));
        collect();
        await("the listener's stop", () -> !HeapMonitor.isEnabled());
        HeapMonitor.sync();
        subscription.close();
    }

    private static AutoCloseable countInto(AtomicInteger heard) {
        return HeapMonitor.onCollected(dead -> heard.addAndGet(at("doomed", dead).size()));
    }

    private static void doomed(int count) {
        for (int index = 0; index < count; index++) {
            Sampled.sink = new byte[100];
        }
    }
}
