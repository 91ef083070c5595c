package workloads.stress;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ThreadLocalRandom;
import java.util.zip.Inflater;

/** What the stress programs have in common. */
public final class Load {
    /** The largest piece of garbage. It is set low for a collector that frees nothing. */
    public static final String GARBAGE_BYTES_PROPERTY = "stress.garbageBytes";

    private static final int GARBAGE_BYTES = Integer.getInteger(GARBAGE_BYTES_PROPERTY, 16 << 10);
    private static final BufferedReader STDIN =
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

    static volatile Object sink;

    private Load() {}

    /** A step that may throw anything. */
    interface Step {
        void run() throws Exception;
    }

    /** Allocates on the heap, and now and then off it. */
    static void churn() {
        int bytes = ThreadLocalRandom.current().nextInt(GARBAGE_BYTES);
        sink = new byte[bytes];
        if (bytes % 16 == 0) {
            new Inflater().end();
        }
    }

    static void churn(int times) {
        for (int time = 0; time < times; time++) {
            churn();
        }
    }

    /** Repeats a step on a daemon thread, until that is interrupted. If the step throws, the status is 1. */
    static Thread repeat(Step step) {
        Thread thread = new Thread(() -> {
            try {
                while (!Thread.interrupted()) {
                    step.run();
                }
            } catch (InterruptedException e) {
                return;
            } catch (Throwable failure) {
                failure.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        });
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    /** Null at the end of the standard input. */
    static String nextLine() throws IOException {
        return STDIN.readLine();
    }

    static void print(String name, long figure) {
        System.out.println(new StringBuilder(name).append(' ').append(figure));
    }
}
