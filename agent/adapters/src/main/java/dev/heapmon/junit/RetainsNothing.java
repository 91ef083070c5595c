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
 * Repeats a test, and fails it if a line's objects pile up. On a class it holds for each of its tests.
 *
 * <p>The failure names the lines, and the fields that hold their objects. Those come from the {@code heapmon} command,
 * on the {@code PATH} or in the system property {@code heapmon.command}. {@code @BeforeEach} runs only once, and no other
 * test runs at the same time.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
@ExtendWith(HeapmonExtension.class)
@ResourceLock(Resources.GLOBAL)
public @interface RetainsNothing {
    /**
     * How often the method runs. A line leaks if it holds more after half of them than after a quarter, and more again
     * at the end. So a cache must be full by the middle.
     *
     * @return 4 or more
     */
    int repetitions() default 100;

    /**
     * Threads that have nothing to do with the test.
     *
     * @return whole names, in which {@code *} is any text
     */
    String[] ignoringThreads() default {};
}
