package workloads;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** About 20 million objects and 900 MiB, times its argument. It waits for its standard input to close. */
public final class BigHeap {
    static final class Customer {
        long id;
        String name, email;
        List<Order> orders = new ArrayList<>();
        Map<String, String> attrs;
    }
    static final class Order {
        long id, cents;
        Customer customer;
        Product product;
        String note;
    }
    static final class Product {
        int id;
        String title;
        byte[] thumbnail;
    }
    static final class Session {
        String token;
        Customer customer;
        byte[] buffer;
    }
    static final class Event {
        long at;
        String text;
    }
    // Holders with a class of their own, so that each tool's retained size for them is easy to find.
    static final class CustomerStore {
        final Map<String, Customer> byKey = new HashMap<>();
    }
    static final class Catalog {
        final List<Product> products = new ArrayList<>();
    }
    static final class SessionCache {
        final Map<Long, Session> byId = new ConcurrentHashMap<>();
    }
    static final class AuditLog {
        final LinkedList<Event> events = new LinkedList<>();
    }
    static final class Index {
        final TreeMap<Long, Order> byId = new TreeMap<>();
    }
    static CustomerStore customers = new CustomerStore();
    static Catalog catalog = new Catalog();
    static SessionCache sessions = new SessionCache();
    static AuditLog audit = new AuditLog();
    static Index index = new Index();

    static void build(double scale) {
        Random r = new Random(1);
        for (int i = 0; i < 50_000 * scale; i++) {
            Product p = new Product();
            p.id = i;
            p.title = "Product number " + i;
            p.thumbnail = new byte[500 + r.nextInt(3000)];
            r.nextBytes(p.thumbnail);
            catalog.products.add(p);
        }
        int n = (int) (500_000 * scale);
        Customer[] all = new Customer[n];
        for (int i = 0; i < n; i++) {
            Customer c = all[i] = new Customer();
            c.id = i;
            c.name = "Customer " + Long.toHexString(r.nextLong());
            c.email = "user" + i + "@example.com";
            c.attrs = new HashMap<>();
            c.attrs.put("country", new String(("country-" + r.nextInt(200)).toCharArray()));
            c.attrs.put("tier", r.nextBoolean() ? "gold" : "basic");
            customers.byKey.put("key-" + i, c);
        }
        for (int i = 0; i < 1_500_000 * scale; i++) {
            Order o = new Order();
            o.id = i;
            o.cents = r.nextInt(100_000);
            o.customer = all[r.nextInt(n)];
            o.product = catalog.products.get(r.nextInt(catalog.products.size()));
            o.note = "order " + i + " placed through the web shop";
            o.customer.orders.add(o);
            if (i % 3 == 0)
                index.byId.put(o.id, o);
        }
        for (long i = 0; i < 200_000 * scale; i++) {
            Session s = new Session();
            s.token = new UUID(r.nextLong(), r.nextLong()).toString();
            s.customer = all[r.nextInt(n)];
            s.buffer = new byte[512];
            sessions.byId.put(i + 1000, s);
        }
        for (int i = 0; i < 1_500_000 * scale; i++) {
            Event e = new Event();
            e.at = i;
            e.text = "event " + i + " by user " + r.nextInt(n);
            audit.events.add(e);
        }
    }

    public static void main(String[] a) throws Exception {
        build(a.length > 0 ? Double.parseDouble(a[0]) : 1);
        System.out.println("READY");
        System.in.read();
    }
}
