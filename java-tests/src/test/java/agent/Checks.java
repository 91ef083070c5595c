package agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapmon.HeapMonitor;
import harness.Jvm;
import harness.Result;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;

/** Runs many checks of the Java API in one new JVM, and reports each as a test. */
public final class Checks {
    /** A static method that runs in that JVM. It begins with sampling off. */
    @Retention(RetentionPolicy.RUNTIME)
    @interface Check {}

    private Checks() {}

    static DynamicNode run(Object title, Jvm jvm, Class<?>... holders) {
        List<String> names = Arrays.stream(holders).map(Class::getName).collect(Collectors.toList());
        Result run = jvm.main(Checks.class, names).run();
        Stream<DynamicTest> tests = Arrays.stream(holders).flatMap(Checks::in).map(Method::getName)
                .map(name -> DynamicTest.dynamicTest(name, () -> assertThat(run.stdout().lines())
                        .withFailMessage("%s failed on %s: %s", name, title, run)
                        .contains("PASSED " + name)));
        DynamicTest end = DynamicTest.dynamicTest("the JVM ends well", () -> assertThat(run.succeeded().stderr())
                .as("%s", run).doesNotContain("an internal error"));
        return DynamicContainer.dynamicContainer(title.toString(), Stream.concat(tests, Stream.of(end)));
    }

    public static void main(String[] holders) throws ReflectiveOperationException, InterruptedException {
        for (String holder : holders) {
            for (Method check : in(Class.forName(holder)).toArray(Method[]::new)) {
                try {
                    check.invoke(null);
                    System.out.println("PASSED " + check.getName());
                } catch (InvocationTargetException e) {
                    System.err.println(check.getName() + ": " + e.getCause());
                    Arrays.stream(e.getCause().getStackTrace()).limit(4).forEach(frame -> System.err.println("  " + frame));
                } finally {
                    HeapMonitor.stop();
                    // A pool's thread allocates as it ends, which the next check's budget would count.
                    for (Thread thread : Thread.getAllStackTraces().keySet()) {
                        if (!thread.isDaemon() && thread != Thread.currentThread()) {
                            thread.join();
                        }
                    }
                }
            }
        }
    }

    private static Stream<Method> in(Class<?> holder) {
        return Arrays.stream(holder.getDeclaredMethods())
                .filter(method -> method.isAnnotationPresent(Check.class))
                .sorted(Comparator.comparing(Method::getName));
    }
}
