package labels;

import dev.heapmon.HeapMonitor;
import dev.heapmon.LabelScope;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.File;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.descriptor.web.FilterDef;
import org.apache.tomcat.util.descriptor.web.FilterMap;

/** A Tomcat in which three tenants share every line. One of them never lets go of its orders, and holds the least. */
final class TenantServer {
    static final Map<String, Tenant> TENANTS =
            Map.of("acme", new Tenant(30, 3000), "globex", new Tenant(25, 2500), "initech", new Tenant(2, Integer.MAX_VALUE));

    private static final int ORDER_BYTES = 4096;
    private static final int ROUNDS = 400;
    /** The rounds take at least 6 seconds in all, since no growth is told from under 3. */
    private static final long ROUND_NANOS = 15_000_000;

    private TenantServer() {}

    /** The filter of docs/labels.md. */
    @SuppressWarnings({"try", "serial"})
    public static final class TenantFilter extends HttpFilter {
        @Override
        protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            try (LabelScope tenant = HeapMonitor.label("tenant", request.getHeader("X-Tenant"));
                    LabelScope path = HeapMonitor.label("path", request.getServletPath())) {
                chain.doFilter(request, response);
            }
        }
    }

    static void serve() throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", new File(".").getAbsolutePath());
        Tomcat.addServlet(context, "orders", new Orders());
        context.addServletMappingDecoded("/orders", "orders");
        FilterDef filter = new FilterDef();
        filter.setFilterName("tenant");
        filter.setFilter(new TenantFilter());
        context.addFilterDef(filter);
        FilterMap mapping = new FilterMap();
        mapping.setFilterName("tenant");
        mapping.addURLPattern("/*");
        context.addFilterMap(mapping);
        tomcat.start();

        URI uri = URI.create("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + "/orders");
        for (int round = 1; round <= ROUNDS; round++) {
            long next = System.nanoTime() + ROUND_NANOS;
            for (String tenant : TENANTS.keySet()) {
                HttpURLConnection request = (HttpURLConnection) uri.toURL().openConnection();
                request.setRequestProperty("X-Tenant", tenant);
                request.getInputStream().close();
            }
            if (round % (ROUNDS / 10) == 0) {
                System.gc();
                HeapMonitor.sync();
            }
            LockSupport.parkNanos(next - System.nanoTime());
        }
        TENANTS.forEach((name, tenant) -> System.out.println("TRUTH alloc-" + name + " " + tenant.made.get() * ORDER_BYTES
                + "\nTRUTH cached-" + name + " " + (long) tenant.orders.size() * ORDER_BYTES));
        System.exit(0);
    }

    static final class Tenant {
        final int ordersPerPart;
        final int mostOrders;
        final Deque<byte[]> orders = new ArrayDeque<>();
        final AtomicLong made = new AtomicLong();

        Tenant(int ordersPerPart, int mostOrders) {
            this.ordersPerPart = ordersPerPart;
            this.mostOrders = mostOrders;
        }

        void takeOrders() {
            for (int i = 0; i < ordersPerPart; i++) {
                Thread.yield();
                byte[] order = newOrder();
                synchronized (this) {
                    orders.add(order);
                    if (orders.size() > mostOrders) {
                        orders.remove();
                    }
                }
            }
            made.addAndGet(ordersPerPart);
        }

        private static byte[] newOrder() {
            return new byte[ORDER_BYTES - 16];
        }
    }

    /** It does a third of the work itself, a third on a pool and a third on a new thread, virtual if there are such. */
    @SuppressWarnings("serial")
    private static final class Orders extends HttpServlet {
        private final List<ExecutorService> executors;

        Orders() throws ReflectiveOperationException {
            String factory = Runtime.version().feature() >= 21 ? "newVirtualThreadPerTaskExecutor" : "newCachedThreadPool";
            ExecutorService threads = (ExecutorService) Executors.class.getMethod(factory).invoke(null);
            executors = List.of(HeapMonitor.wrap(Executors.newFixedThreadPool(2)), HeapMonitor.wrap(threads));
        }

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) {
            Tenant tenant = TENANTS.get(request.getHeader("X-Tenant"));
            tenant.takeOrders();
            executors.forEach(executor -> CompletableFuture.runAsync(tenant::takeOrders, executor).join());
        }
    }
}
