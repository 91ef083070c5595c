package example;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A service with a large cache, sessions that expire, plenty of garbage and one slow leak, of 1/50 of what it allocates.
 *
 * <p>Usage: {@code Shop [seconds]}, 30 by default.
 */
public final class Shop {
    public static final int INBOX_BYTES = 1024;

    private static final int REQUESTS_PER_SECOND = 2000;
    private static final int PRODUCTS = 6000;
    private static final int OPEN_SESSIONS = 3 * REQUESTS_PER_SECOND;

    private static final Map<Integer, byte[]> PICTURES = new HashMap<>();
    private static final Deque<byte[]> SESSIONS = new ArrayDeque<>();
    static byte[] lastPage;

    public static void main(String[] args) throws InterruptedException {
        long seconds = args.length > 0 ? Long.parseLong(args[0]) : 30;
        System.out.println("The shop is open for " + seconds + " seconds, as pid " + ProcessHandle.current().pid());
        long opened = System.nanoTime();
        for (long request = 0; request < seconds * REQUESTS_PER_SECOND; request++) {
            while (System.nanoTime() - opened < request * (1_000_000_000 / REQUESTS_PER_SECOND)) {
                Thread.sleep(10);
            }
            openSession();
            subscribe();
            render(loadPicture((int) (request % PRODUCTS)));
        }
        // A service is stopped with its data in place. Run from its source file, a program that returns loses it all.
        System.exit(0);
    }

    public static int requestsServed() {
        return Registry.listeners.size();
    }

    private static byte[] loadPicture(int product) {
        if (!PICTURES.containsKey(product)) {
            PICTURES.put(product, new byte[20 << 10]);
        }
        return PICTURES.get(product);
    }

    private static void openSession() {
        SESSIONS.addLast(new byte[8 << 10]);
        if (SESSIONS.size() > OPEN_SESSIONS) {
            SESSIONS.removeFirst();
        }
    }

    /** The leak: nothing ever unsubscribes. */
    private static void subscribe() {
        Registry.listeners.add(new Listener());
    }

    private static void render(byte[] picture) {
        lastPage = new byte[2 * picture.length];
    }
}

final class Registry {
    static final List<Listener> listeners = new ArrayList<>();
}

final class Listener {
    final byte[] inbox = new byte[Shop.INBOX_BYTES];
}
