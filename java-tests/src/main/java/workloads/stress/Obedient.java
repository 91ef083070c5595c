package workloads.stress;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Does what each line of its standard input says, and then prints {@code DONE}. It knows nothing of the agent. */
public final class Obedient {
    /** What {@code leak} keeps, and {@code work} drops. */
    public static final long BYTES = 16 << 20;

    private static final int ARRAY_BYTES = 1024;
    private static final int HEADER_BYTES = 16;
    private static final List<byte[]> LEAKED = new ArrayList<>();

    private Obedient() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        System.out.println("READY");
        for (String line = Load.nextLine(); line != null; line = Load.nextLine()) {
            obey(line.split(" "));
            System.out.println("DONE");
        }
    }

    private static void obey(String[] words) throws IOException, InterruptedException {
        switch (words[0]) {
            case "work":
                work();
                break;
            case "leak":
                leak();
                break;
            case "leakMore":
                leakMore();
                break;
            case "gc":
                System.gc();
                break;
            case "thread":
                Thread thread = new Thread(Obedient::work);
                thread.start();
                thread.join();
                break;
            case "oom":
                askForTooMuch();
                break;
            case "run":
                Load.print("STATUS", new ProcessBuilder(List.of(words).subList(1, words.length)).start().waitFor());
                break;
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    private static void work() {
        for (long done = 0; done < BYTES; done += ARRAY_BYTES) {
            Load.sink = new byte[ARRAY_BYTES - HEADER_BYTES];
        }
        Load.churn(200);
    }

    private static void leak() {
        hoard();
    }

    private static void leakMore() {
        hoard();
    }

    private static void hoard() {
        for (long done = 0; done < BYTES; done += ARRAY_BYTES) {
            LEAKED.add(new byte[ARRAY_BYTES - HEADER_BYTES]);
        }
    }

    static void askForTooMuch() {
        try {
            Load.sink = new long[1 << 30];
        } catch (OutOfMemoryError expected) {
            Load.sink = null;
        }
    }
}
