package leaks;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.WeakHashMap;

/** Leaks that are easily missed, and innocent programs that look like leaks. */
final class Shapes {
    static final int OPEN_SESSIONS = 1000;
    static final int SESSION_BYTES = 4000;

    private static final List<Object> KEPT = new ArrayList<>();
    private static final List<Boolean> FLAGS = new ArrayList<>();
    private static final StringBuilder LOG = new StringBuilder();
    private static final Map<Long, String> SEEN = new HashMap<>();
    private static final Map<Object, byte[]> ATTRIBUTES = new WeakHashMap<>();
    private static final Object[] RING = new Object[OPEN_SESSIONS];
    private static Node graph;
    private static volatile Object sink;

    private Shapes() {}

    /** Requests come in bursts and then cease, as when an instance is drained. They keep memory all along, or at first. */
    static void quietEnd() throws InterruptedException {
        for (int request = 0; request < 1600; request++) {
            leakRequest();
            if (request < 800) {
                fillCache();
            }
            makeGarbage(200);
            Thread.sleep(request % 400 == 399 ? 600 : 2);
        }
        Thread.sleep(2000);
    }

    private static void leakRequest() {
        KEPT.add(new byte[32 << 10]);
    }

    private static void fillCache() {
        KEPT.add(new byte[64 << 10]);
    }

    static void growingArrays() throws InterruptedException {
        for (int round = 1; ; round++) {
            addFlags();
            addToLog();
            makeGarbage(400);
            endRound(round, 600, 10);
        }
    }

    private static void addFlags() {
        for (int i = 0; i < 8000; i++) {
            FLAGS.add(Boolean.TRUE);
        }
    }

    private static void addToLog() {
        for (int i = 0; i < 500; i++) {
            LOG.append("request handled ok in some milliseconds, all is well..\n");
        }
    }

    /** With one order a round it leaks 5 KB a second, and allocates 2.4 MB. */
    static void slowMap(String ordersPerRound) throws InterruptedException {
        for (long order = 0; ; ) {
            for (int i = Integer.parseInt(ordersPerRound); i > 0; i--) {
                remember(order++);
            }
            makeGarbage(80);
            Thread.sleep(33);
        }
    }

    private static void remember(long order) {
        SEEN.put(1000 + order, "order-" + order + "-status-accepted-eu-west");
    }

    /** Each dead session needs two collections to be freed. */
    static void twoStepGarbage(String kind) throws InterruptedException {
        for (int round = 1, next = 0; ; round++) {
            for (int i = 0; i < 30; i++) {
                RING[next++ % RING.length] = openSession(kind);
            }
            makeGarbage(1500);
            endRound(round, 500, 10);
        }
    }

    private static Object openSession(String kind) {
        if (kind.equals("finalize")) {
            return new Handle();
        }
        Object key = new Object();
        ATTRIBUTES.put(key, new byte[SESSION_BYTES]);
        return key;
    }

    /** A ring holds 1 MB. A large, scattered, fixed graph makes each concurrent marking outlast many young collections. */
    static void slowMarking(String nodes) throws InterruptedException {
        buildGraph(Integer.parseInt(nodes));
        System.out.println("READY");
        for (int next = 0; ; ) {
            for (int i = 0; i < 100; i++) {
                RING[next++ % RING.length] = new byte[1000];
            }
            makeGarbage(1500);
            Thread.sleep(10);
        }
    }

    private static void buildGraph(int count) {
        Node[] nodes = new Node[count];
        Random random = new Random(1);
        nodes[0] = graph = new Node();
        for (int i = 1; i < count; i++) {
            nodes[i] = new Node();
        }
        // Linked only once they are old, or the collector would copy them into order.
        System.gc();
        for (int i = 1; i < count; i++) {
            Node before = nodes[random.nextInt(i)];
            nodes[i].next = before.next;
            before.next = nodes[i];
        }
    }

    private static void makeGarbage(int kilobytes) {
        for (int i = 0; i < kilobytes; i++) {
            sink = new long[123];
        }
    }

    private static void endRound(int round, int roundsUntilReady, int millis) throws InterruptedException {
        if (round == roundsUntilReady) {
            System.out.println("READY");
        }
        Thread.sleep(millis);
    }

    private static final class Node {
        Node next;
    }

    private static final class Handle {
        final byte[] buffer = new byte[SESSION_BYTES];

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            sink = null;
        }
    }
}
