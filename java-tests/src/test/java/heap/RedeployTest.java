package heap;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Running;
import jakarta.servlet.ServletContextEvent;
import jakarta.servlet.ServletContextListener;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import java.util.stream.Collectors;
import org.apache.catalina.Context;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A Tomcat that redeploys two applications again and again. One leaves a log handler behind, and with it its loader. */
class RedeployTest {
    private static final int REDEPLOYS = 16;

    static List<Jdk> jdks() {
        return Build.LONG ? Jdk.all() : List.of(Jdk.newest());
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void theLeakedLoadersAreGrowingAndTheHandlersPinThem(Jdk jdk) {
        try (Running jvm = Programs.scenario(Jvm.unchecked(jdk).collector(Collector.G1).agent(""), RedeployTest.class, "redeploy")) {
            jvm.await("a verdict", () -> !growing(jvm).isEmpty());
            assertThat(growing(jvm)).noneMatch(site -> site.isUnder("deployTidy") || site.className.contains("AppClassLoader")).first().satisfies(site -> {
                assertThat(site.className).endsWith("ParallelWebappClassLoader");
                assertThat(site.json.get("line").getAsString()).contains("deployLeaky");
            });
            assertThat(Heapmon.text("leaks", jvm.pid(), "--gc")).containsPattern("(?m)^growing .*ParallelWebappClassLoader");

            HeapReport report = new HeapReport(jvm.pid(), "--loaders");
            JsonObject loaders = report.row("loaders", "class", "ParallelWebappClassLoader");
            assertThat(loaders.get("path").getAsString()).as("%s", report.json.get("loaders")).contains(".handlers", "Audit");
            assertThat(Heapmon.text("heap", jvm.pid())).containsPattern("\\.handlers.*\\s+holds \\d+ × RedeployTest.Audit");
        }
    }

    private static List<Report.Site> growing(Running jvm) {
        return Heapmon.report("leaks", jvm.pid(), "--gc", "--view", "classes").sites.stream()
                .filter(site -> site.json.get("verdict").getAsString().equals("growing"))
                .collect(Collectors.toList());
    }

    static void redeploy() throws Exception {
        Path application = Path.of("application").toAbsolutePath();
        Path classes = Files.createDirectories(application.resolve("WEB-INF/classes/heap"));
        for (Class<?> type : List.of(Tidy.class, Leaky.class, Audit.class)) {
            String name = type.getName().replace("heap.", "") + ".class";
            try (InputStream in = type.getResourceAsStream(name)) {
                Files.copy(in, classes.resolve(name));
            }
        }
        Path gson = Path.of(Gson.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        Files.copy(gson, Files.createDirectories(application.resolve("WEB-INF/lib")).resolve("gson.jar"));

        Tomcat tomcat = new Tomcat();
        tomcat.getHost();
        tomcat.start();
        for (int round = 1; ; round++) {
            deployLeaky(tomcat, application);
            deployTidy(tomcat, application);
            if (round == REDEPLOYS) {
                System.out.println("READY");
            }
            Thread.sleep(300);
            List.of(tomcat.getHost().findChildren()).forEach(tomcat.getHost()::removeChild);
        }
    }

    private static void deployLeaky(Tomcat tomcat, Path application) {
        tomcat.getHost().addChild(context("/leaky", application, Leaky.class));
    }

    private static void deployTidy(Tomcat tomcat, Path application) {
        tomcat.getHost().addChild(context("/tidy", application, Tidy.class));
    }

    private static Context context(String path, Path application, Class<?> listener) {
        Context context = new StandardContext();
        context.setPath(path);
        context.setDocBase(application.toString());
        context.addLifecycleListener(new Tomcat.FixContextListener());
        context.addApplicationListener(listener.getName());
        return context;
    }

    public static class Tidy implements ServletContextListener {
        public Tidy() {}

        @Override
        public void contextInitialized(ServletContextEvent event) {
            event.getServletContext().setAttribute("settings", new Gson().toJson(Map.of("colour", "red").toString()));
        }
    }

    public static final class Leaky extends Tidy {
        public Leaky() {}

        @Override
        public void contextInitialized(ServletContextEvent event) {
            super.contextInitialized(event);
            Logger.getGlobal().addHandler(new Audit());
        }
    }

    public static final class Audit extends StreamHandler {
        public Audit() {}
    }
}
