package heap;

import static heap.HeapReport.retained;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.Running;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.File;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.junit.jupiter.api.Test;

/** A Tomcat whose heap is nearly full before heapmon comes. */
class TomcatTest {
    private static final int REQUESTS = 600;
    private static final int SESSION_BYTES = 60_000;
    private static final int TRACE_BYTES = 30_000;

    @Test
    void oneCommandNamesTheSessionsAndTheThreadLocals() {
        Jvm command = Jvm.unchecked(Jdk.newest()).collector(Collector.G1).flags("-Xmx80m");
        try (Running jvm = Programs.scenario(command, TomcatTest.class, "serve")) {
            HeapReport report = new HeapReport(jvm.pid(), "-n", 2);
            List<String> paths = HeapReport.list(report.json, "holders").stream()
                    .map(holder -> holder.get("path").getAsString())
                    .collect(Collectors.toList());
            assertThat(paths.get(0)).endsWith("StandardManager.sessions → ConcurrentHashMap.table");
            assertThat(paths.get(1)).startsWith("[thread http-nio-").contains("threadLocals", "Entry.value");
            assertThat(retained(report.holder("sessions")) / REQUESTS).isBetween((long) SESSION_BYTES, SESSION_BYTES + 1000L);
            assertThat(retained(report.holder("threadLocals")) / REQUESTS).isBetween((long) TRACE_BYTES, TRACE_BYTES + 100L);
        }
    }

    static void serve() throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", new File(".").getAbsolutePath());
        Tomcat.addServlet(context, "leaky", new Leaky());
        context.addServletMappingDecoded("/", "leaky");
        tomcat.start();
        URI uri = URI.create("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + "/");
        for (int i = 0; i < REQUESTS; i++) {
            ((HttpURLConnection) uri.toURL().openConnection()).getInputStream().close();
        }
        System.out.println("READY");
        System.in.read();
    }

    static final class Leaky extends HttpServlet {
        private static final long serialVersionUID = 1;
        private static final ThreadLocal<List<byte[]>> TRACE = ThreadLocal.withInitial(ArrayList::new);

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) {
            request.getSession().setAttribute("cart", new byte[SESSION_BYTES]);
            TRACE.get().add(new byte[TRACE_BYTES]);
        }
    }
}
