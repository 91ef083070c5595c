package dev.heapmon;

import java.util.List;
import java.util.function.Predicate;

/**
 * What some code allocated, and its value.
 *
 * @param <T> the type of the value
 */
public final class Measured<T> extends Allocations {
    private final T value;
    private final OtherThreads others;

    Measured(List<Site> sites, OtherThreads others, T value) {
        super(sites, others);
        this.others = others;
        this.value = value;
    }

    /**
     * What the code returned.
     *
     * @return that, which may be null
     */
    public T value() {
        return value;
    }

    @Override
    public Measured<T> ignoringThreads(String... names) {
        return new Measured<>(sites(), others.without(OtherThreads.pattern(names)), value);
    }

    @Override
    public Measured<T> ignoringSites(Predicate<Site> isIgnored) {
        return new Measured<>(super.ignoringSites(isIgnored).sites(), others, value);
    }

    @Override
    public Measured<T> assertBytesAtMost(long budget) {
        super.assertBytesAtMost(budget);
        return this;
    }

    @Override
    public Measured<T> assertObjectsAtMost(long budget) {
        super.assertObjectsAtMost(budget);
        return this;
    }

    /**
     * Code that has a value.
     *
     * @param <T> the type of the value
     * @param <E> what it may throw
     */
    @FunctionalInterface
    public interface Code<T, E extends Throwable> {
        /**
         * Runs it.
         *
         * @return the value
         * @throws E if it fails
         */
        T call() throws E;
    }
}
