package dev.heapmon.junit;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import org.junit.jupiter.api.extension.InvocationInterceptor.Invocation;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** A test's method, which can be run any number of times. JUnit's own call of it can be made only once. */
final class TestBody {
    private final Method method;
    private final Object target;
    private final Object[] arguments;
    private Invocation<Void> first;

    TestBody(Invocation<Void> invocation, ReflectiveInvocationContext<Method> call) {
        first = invocation;
        method = call.getExecutable();
        target = call.getTarget().orElse(null);
        arguments = call.getArguments().toArray();
        method.setAccessible(true);
    }

    /** It has a value only so that {@code measure} lets it throw. */
    Void run(int times) throws Throwable {
        for (int time = 0; time < times; time++) {
            Invocation<Void> unused = first;
            first = null;
            if (unused != null) {
                unused.proceed();
            } else {
                again();
            }
        }
        return null;
    }

    private void again() throws Throwable {
        try {
            method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            e.getCause().addSuppressed(
                    new IllegalStateException("this was not the method's first run, and @BeforeEach is not repeated"));
            throw e.getCause();
        }
    }
}
