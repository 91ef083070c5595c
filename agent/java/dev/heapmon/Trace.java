package dev.heapmon;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** One sampled object. An immutable value that holds no reference to the object. */
public final class Trace {
    private final List<StackTraceElement> frames;
    private final Map<String, String> labels;
    private final String className;
    private final long size;
    private final double weight;
    private final long threadId;
    private final String threadName;
    private final Instant birthTime;
    private final Duration age;
    private final int collectionsSurvived;

    Trace(List<StackTraceElement> frames, Map<String, String> labels, String className, long size, double weight,
            long threadId, String threadName, Instant birthTime, Duration age, int collectionsSurvived) {
        this.frames = frames;
        this.labels = labels;
        this.className = className;
        this.size = size;
        this.weight = weight;
        this.threadId = threadId;
        this.threadName = threadName;
        this.birthTime = birthTime;
        this.age = age;
        this.collectionsSurvived = collectionsSurvived;
    }

    /**
     * The object's class as it is written in source.
     *
     * @return a name such as {@code byte[]} or {@code java.util.HashMap$Node}
     */
    public String className() {
        return className;
    }

    /**
     * The object's own size, without what it refers to.
     *
     * @return bytes
     */
    public long size() {
        return size;
    }

    /**
     * How many objects this trace stands for. The sum of {@code size() * weight()} over traces estimates bytes.
     *
     * @return one over the probability that the object was picked
     */
    public double weight() {
        return weight;
    }

    /**
     * The thread that allocated the object.
     *
     * @return its {@link Thread#getId()}
     */
    public long threadId() {
        return threadId;
    }

    /**
     * The name that the allocating thread had at the time.
     *
     * @return its first 128 characters
     */
    public String threadName() {
        return threadName;
    }

    /**
     * The stack that allocated the object. One that was cut ends in a frame whose method name, in square brackets,
     * says why.
     *
     * @return an unmodifiable list, innermost first
     */
    public List<StackTraceElement> frames() {
        return frames;
    }

    /**
     * The labels of the scopes in which the object was allocated.
     *
     * @return an unmodifiable map, in the order of its keys
     */
    public Map<String, String> labels() {
        return labels;
    }

    /**
     * When the object was allocated.
     *
     * @return the time, to the millisecond
     */
    public Instant birthTime() {
        return birthTime;
    }

    /**
     * How old the object is. A death is seen only at a collection, so a dead object's age is an upper bound.
     *
     * @return the time from its birth to this query, or to the collection that found it dead
     */
    public Duration age() {
        return age;
    }

    /**
     * The object's age in collections.
     *
     * @return the number of cycles, not pauses, that it is known to have survived
     */
    public int collectionsSurvived() {
        return collectionsSurvived;
    }

    /** Two traces are equal if they agree in all but their ages, which grow from one query to the next. */
    @Override
    public boolean equals(Object other) {
        if (!(other instanceof Trace)) {
            return false;
        }
        Trace that = (Trace) other;
        return size == that.size && Double.compare(weight, that.weight) == 0 && threadId == that.threadId
                && birthTime.equals(that.birthTime) && className.equals(that.className)
                && threadName.equals(that.threadName) && frames.equals(that.frames);
    }

    @Override
    public int hashCode() {
        return Objects.hash(size, threadId, birthTime, className, frames);
    }

    @Override
    public String toString() {
        return String.format(Locale.ROOT, "%s of %d bytes, weight %.1f, at %s on thread \"%s\"", className, size, weight,
                frames.isEmpty() ? "no Java frame" : frames.get(0), threadName);
    }
}
