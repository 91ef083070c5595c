package dev.heapmon.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.api.parallel.Resources;

/**
 * Fails a test that allocates more than this, and names the lines. On a class it holds for each of its tests.
 *
 * <p>What other threads allocate meanwhile counts too, so no other test runs at the same time. What the test's own
 * thread spends on loading classes does not count.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
@ExtendWith(HeapmonExtension.class)
@ResourceLock(Resources.GLOBAL)
public @interface AllocationBudget {
    /**
     * The most bytes that are acceptable.
     *
     * @return 0 or more; by default there is no such limit
     */
    long bytes() default Long.MAX_VALUE;

    /**
     * The most objects that are acceptable.
     *
     * @return 0 or more; by default there is no such limit
     */
    long objects() default Long.MAX_VALUE;

    /**
     * How often the method runs before the run that counts. {@code @BeforeEach} runs only once, before them all.
     *
     * @return 0 or more
     */
    int warmups() default 0;

    /**
     * Threads that have nothing to do with the test.
     *
     * @return whole names, in which {@code *} is any text
     */
    String[] ignoringThreads() default {};
}
