package dev.heapmon.junit;

import dev.heapmon.Allocations;
import dev.heapmon.HeapMonitor;
import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.commons.support.AnnotationSupport;

/** Carries out both annotations, so that neither measures the other. */
final class HeapmonExtension implements InvocationInterceptor {
    @Override
    public void interceptTestMethod(Invocation<Void> invocation, ReflectiveInvocationContext<Method> call,
            ExtensionContext context) throws Throwable {
        TestBody body = new TestBody(invocation, call);
        Optional<AllocationBudget> budget = nearest(AllocationBudget.class, context);
        Optional<RetainsNothing> retention = nearest(RetainsNothing.class, context);
        if (budget.isPresent()) {
            check(budget.get(), body);
        }
        if (retention.isPresent()) {
            require(retention.get().repetitions() >= 4, "@RetainsNothing needs 4 repetitions or more");
            new RetentionCheck(retention.get(), body).run();
        }
    }

    @Override
    public void interceptTestTemplateMethod(Invocation<Void> invocation, ReflectiveInvocationContext<Method> call,
            ExtensionContext context) throws Throwable {
        interceptTestMethod(invocation, call, context);
    }

    /** Its tests run after it has returned, so they would pass unchecked. */
    @Override
    public <T> T interceptTestFactoryMethod(Invocation<T> invocation, ReflectiveInvocationContext<Method> call,
            ExtensionContext context) {
        throw new ExtensionConfigurationException(
                "heapmon's annotations cannot check a @TestFactory; call HeapMonitor.measure in its tests");
    }

    private static void check(AllocationBudget budget, TestBody body) throws Throwable {
        require(Math.min(budget.bytes(), budget.objects()) < Long.MAX_VALUE, "@AllocationBudget needs bytes or objects");
        require(Math.min(budget.bytes(), budget.objects()) >= 0 && budget.warmups() >= 0,
                "@AllocationBudget takes no negative number");
        if (budget.warmups() > 0) {
            // Measured only for the wait until other threads have finished.
            HeapMonitor.measure(() -> body.run(budget.warmups()));
        }
        Allocations measured = HeapMonitor.measure(() -> body.run(1))
                .ignoringThreads(budget.ignoringThreads())
                .ignoringSites(site -> site.isClassLoading() || Frames.isOnlyFramework(site.frames()));
        try {
            if (budget.bytes() < Long.MAX_VALUE) {
                measured.assertBytesAtMost(budget.bytes());
            }
            if (budget.objects() < Long.MAX_VALUE) {
                measured.assertObjectsAtMost(budget.objects());
            }
        } catch (AssertionError over) {
            String advice = "%n  A first run also makes string constants and fills caches; warmups = 1 leaves that out.";
            throw budget.warmups() > 0 ? over : new AssertionError(over.getMessage() + String.format(advice));
        }
    }

    /** On the method, or else its class, or a class round that. */
    private static <A extends Annotation> Optional<A> nearest(Class<A> type, ExtensionContext context) {
        return Stream.iterate(Optional.of(context), Optional::isPresent, inner -> inner.get().getParent())
                .flatMap(place -> AnnotationSupport.findAnnotation(place.get().getElement(), type).stream())
                .findFirst();
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new ExtensionConfigurationException(message);
        }
    }
}
