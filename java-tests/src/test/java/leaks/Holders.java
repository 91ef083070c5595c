package leaks;

import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Holds 64 arrays in the way that its argument names, and waits for its standard input to close. */
public final class Holders {
    private static final int ARRAYS = 64;

    static final Map<Integer, Object> byId = new HashMap<>();
    static final List<Reference<Object>> references = new ArrayList<>();
    static final ThreadLocal<Object> context = new ThreadLocal<>();
    static final Account account = new Account();
    static Event latest;
    static Object chain;

    public static void main(String[] args) throws IOException {
        Object[] arrays = new Object[ARRAYS];
        for (int i = 0; i < ARRAYS; i++) {
            arrays[i] = new long[32 << 10];
            // A weak reference is the shortest way to each, and must never be the answer.
            references.add(args[0].equals("soft") ? new SoftReference<>(arrays[i]) : new WeakReference<>(arrays[i]));
        }
        hold(args[0], arrays);
        Object[] local = args[0].equals("local") || args[0].equals("inherited") ? arrays : null;
        arrays = null;
        System.out.println("READY");
        System.in.read();
        Reference.reachabilityFence(local);
    }

    private static void hold(String how, Object[] arrays) {
        switch (how) {
            case "map":
                for (int i = 0; i < ARRAYS; i++) {
                    byId.put(i * 1024 + i % 16, arrays[i]);
                }
                break;
            case "inherited":
                ((Base) account).history = arrays;
                break;
            case "interface":
                Limits.BACKLOG.addAll(List.of(arrays));
                break;
            case "thread-local":
                context.set(arrays);
                break;
            case "linked":
                for (int i = 0; i < 10_000; i++) {
                    latest = new Event(latest, i < ARRAYS ? arrays[i] : null);
                }
                break;
            case "deep":
                chain = new Event(null, arrays);
                for (int i = 0; i < 500; i++) {
                    chain = new Object[] {new Event(null, chain)};
                }
                break;
            default:
                break;
        }
    }

    interface Named {
        String FIRST = "first";
        int SECOND = 2;
    }

    interface Limits extends Named {
        int MOST = 3;
        List<Object> BACKLOG = new ArrayList<>();
    }

    static class Base implements Named {
        static int instances;
        long opened;
        Object history;
        Object other;
    }

    static final class Account extends Base implements Limits {
        Object owner;
    }

    static final class Event {
        final Event previous;
        final Object payload;

        Event(Event previous, Object payload) {
            this.previous = previous;
            this.payload = payload;
        }
    }
}
