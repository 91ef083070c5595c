package workloads.stress;

import dev.heapmon.HeapMonitor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;

/**
 * Ends while daemon threads allocate with every allocation sampled, dump and listen.
 *
 * <p>Usage: {@code Exits <RETURN|EXIT|HALT|SIGTERM|OOM> <milliseconds to run>}. For SIGTERM it prints {@code READY} and waits.
 */
public final class Exits {
    public static final int STATUS = 7;
    /** Main, the three that churn, the one that dumps, and the listener's. */
    public static final int THREADS = 6;

    private Exits() {}

    public static void main(String[] args) throws InterruptedException {
        CountDownLatch dumped = new CountDownLatch(1);
        HeapMonitor.onCollected(dead -> {});
        Load.churn(100);
        Load.repeat(() -> {
            dumpUnlessExiting();
            dumped.countDown();
        });
        Load.Step churn = Load::churn;
        dumped.await();
        HeapMonitor.setInterval(0);
        for (int thread = 0; thread < 3; thread++) {
            Load.repeat(churn);
        }
        Load.churn(10);
        Thread.sleep(Long.parseLong(args[1]));
        Load.print("SAMPLES", HeapMonitor.stats().sampleCount());
        if (args[0].equals("EXIT")) {
            System.exit(STATUS);
        } else if (args[0].equals("HALT")) {
            Runtime.getRuntime().halt(STATUS);
        } else if (args[0].equals("OOM")) {
            Obedient.askForTooMuch();
        } else if (args[0].equals("SIGTERM")) {
            System.out.println("READY");
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    private static void dumpUnlessExiting() throws IOException {
        try {
            HeapMonitor.dump(Path.of("dump.pb.gz"));
        } catch (IOException e) {
            if (!e.getMessage().endsWith("the JVM is shutting down")) {
                throw e;
            }
        }
    }
}
