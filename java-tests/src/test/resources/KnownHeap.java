import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Holders whose sizes the JVM itself has counted: each is built twice, and the second time with no garbage, between two
 * readings of the bytes that the thread has allocated. It is a resource because it also runs on Java 8.
 */
public final class KnownHeap {
    static final int COUNT = 30_000;

    static Map<Key, Session> sessions;
    static List<Event> events;
    static Link chain;
    static long[][] table;
    static SoftReference<Object[]> cache;
    static Object garbage;

    static final class Key {}

    static class Base {
        byte flag;
    }

    static class Stamped extends Base {
        long at;
    }

    static final class Event extends Stamped {
        short kind;
        int[] values = new int[3];
    }

    static final class Session {
        char grade;
        double score;
        byte[] buffer = new byte[101];
        Object[] attributes = new Object[3];
    }

    static final class Link {
        Link next;
        char[] text = new char[17];
    }

    public static void main(String[] args) throws IOException {
        sessions = counted("sessions", () -> {
            Map<Key, Session> map = new HashMap<>(2 * COUNT);
            for (int i = 0; i < COUNT; i++) {
                map.put(new Key(), new Session());
            }
            return map;
        });
        events = counted("events", () -> {
            List<Event> list = new LinkedList<>();
            for (int i = 0; i < COUNT; i++) {
                list.add(new Event());
            }
            return list;
        });
        chain = counted("chain", () -> {
            Link head = null;
            for (int i = 0; i < COUNT; i++) {
                Link link = new Link();
                link.next = head;
                head = link;
            }
            return head;
        });
        table = counted("table", () -> new long[COUNT][5]);
        cache = new SoftReference<>(counted("cache", () -> new byte[20][50_000]));
        List<byte[]> local = counted("[local", () -> {
            List<byte[]> list = new ArrayList<>(100);
            for (int i = 0; i < 100; i++) {
                list.add(new byte[15_000]);
            }
            return list;
        });
        garbage = new byte[100][10_000];
        garbage = null;
        System.out.println("READY");
        System.in.read();
        System.out.println(local.size());
    }

    static <T> T counted(String name, Supplier<T> builder) {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long thread = Thread.currentThread().getId();
        builder.get();
        long before = threads.getThreadAllocatedBytes(thread);
        T built = builder.get();
        long bytes = threads.getThreadAllocatedBytes(thread) - before;
        System.out.println("TRUTH " + name + " " + bytes);
        return built;
    }
}
