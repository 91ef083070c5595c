package dev.heapmon;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;

/**
 * Starts, tunes and queries heap sampling. Every method may be called from any thread.
 *
 * <p>It uses the agent that {@code -agentpath} or an attach has loaded, or else loads the one that this jar carries.
 * Where neither can be had, {@link #isAvailable()} and {@link #isEnabled()} return false, labels do nothing, and the
 * other methods throw an {@link IllegalStateException} that says why.
 */
public final class HeapMonitor {
    private HeapMonitor() {}

    /**
     * Whether the agent can be used in this JVM. It never throws.
     *
     * @return true if the agent is loaded, or could be
     */
    public static boolean isAvailable() {
        return Agent.isAvailable();
    }

    /**
     * Starts sampling, with empty stores.
     *
     * @param interval mean bytes allocated between two samples; 0 samples every allocation
     * @param maxGarbageTraces capacity of each of the two garbage stores
     * @throws IllegalArgumentException if a number is out of range
     * @throws IllegalStateException if sampling is on already, or another profiler holds the JVM's sampler
     */
    public static void start(int interval, int maxGarbageTraces) {
        requireNotNegative("interval", interval);
        requireNotNegative("maxGarbageTraces", maxGarbageTraces);
        start("interval=" + interval + ",garbage=" + maxGarbageTraces);
    }

    /**
     * Starts sampling, with empty stores. Options that are not named keep the values given to {@code -agentpath}.
     *
     * @param options as for {@code -agentpath}, such as {@code "interval=256k,file=app.pb.gz"}
     * @throws IllegalArgumentException if an option is unknown or bad, or a file cannot be written
     * @throws IllegalStateException if sampling is on already, or another profiler holds the JVM's sampler
     */
    public static void start(String options) {
        Objects.requireNonNull(options, "options is null; pass \"\" for the defaults");
        Agent.require();
        Agent.start(options.getBytes(StandardCharsets.UTF_8));
    }

    /**
     * Stops sampling, if it is on, and writes each {@code file} of its options. The stores stay readable, as they are at
     * this moment, until the next start.
     */
    public static void stop() {
        Agent.require();
        Agent.stop();
    }

    /**
     * Whether sampling is on.
     *
     * @return true between a start and a stop
     */
    public static boolean isEnabled() {
        return Agent.isAvailable() && Agent.isEnabled();
    }

    /**
     * Changes the interval while sampling. Totals stay right. The calling thread follows at once, and each other thread
     * when it has used up the gap that it is in.
     *
     * @param bytes mean bytes allocated between two samples; 0 samples every allocation
     * @throws IllegalArgumentException if it is negative
     * @throws IllegalStateException if sampling is off
     */
    public static void setInterval(int bytes) {
        requireNotNegative("interval", bytes);
        Agent.require();
        Agent.setInterval(bytes);
    }

    /**
     * The interval that is in force, or was last.
     *
     * @return mean bytes allocated between two samples
     */
    public static int interval() {
        Agent.require();
        return Agent.interval();
    }

    /**
     * The samples whose object has not been collected, the newest ones included.
     *
     * @return an unmodifiable list, oldest first
     */
    public static List<Trace> liveTraces() {
        return traces(Agent.LIVE);
    }

    /**
     * The survivors of the last collection that the agent has swept. Reading them costs no collection and no sweep.
     *
     * @return an unmodifiable list, oldest first
     */
    public static List<Trace> cachedTraces() {
        return traces(Agent.CACHED);
    }

    /**
     * The samples that died most recently.
     *
     * @return an unmodifiable list, in order of death
     */
    public static List<Trace> garbageTraces() {
        return traces(Agent.GARBAGE);
    }

    /**
     * A uniform choice from all samples that have died, so that a site appears as often as it makes garbage.
     *
     * @return an unmodifiable list, in no order
     */
    public static List<Trace> frequentGarbageTraces() {
        return traces(Agent.FREQUENT);
    }

    /**
     * The agent's account of its work.
     *
     * @return the figures since the last start
     */
    public static SamplingStats stats() {
        Agent.require();
        return new Decoder(Agent.stats()).stats();
    }

    /**
     * Returns once all that happened before this call shows in queries. It causes no collection. It also gives
     * listeners up to a second to hear of the deaths so far.
     */
    public static void sync() {
        Agent.require();
        Agent.sync();
    }

    /**
     * Tells a listener of sampled objects that have been collected, in batches, on a daemon thread of its own. If it
     * falls far behind it misses deaths, which the agent counts. If it throws it stays subscribed. The subscription
     * outlasts a stop and a new start.
     *
     * @param listener takes an unmodifiable list that is never empty
     * @return closes the subscription, and throws nothing
     */
    public static AutoCloseable onCollected(Consumer<List<Trace>> listener) {
        Objects.requireNonNull(listener, "listener is null");
        Agent.require();
        return Subscription.open(listener);
    }

    /**
     * Writes the profile. Sampling goes on undisturbed.
     *
     * @param file its extension picks the format: .pb.gz, .collapsed, .txt, .json, .jfr or .html
     * @throws IOException if the file cannot be written
     * @throws IllegalArgumentException if the extension is none of those
     * @throws IllegalStateException if sampling has never been started
     */
    public static void dump(Path file) throws IOException {
        Objects.requireNonNull(file, "file is null");
        Agent.require();
        Agent.dump(file.toAbsolutePath().toString().getBytes(StandardCharsets.UTF_8));
    }

    /**
     * Runs code on this thread and counts every object that it allocates here. Sampling may be on or off; a running
     * profile's totals stay right. All threads allocate much more slowly meanwhile, so this is for tests.
     *
     * <p>What {@linkplain Allocations#otherThreads() other threads} allocate meanwhile counts towards a budget too. Those
     * that are still at work when the code returns are given up to two seconds to finish.
     *
     * @param code what to measure; whatever it throws is passed on
     * @return the exact bytes and objects for each site
     * @throws IllegalStateException if another profiler holds the JVM's sampler
     */
    public static Allocations measure(Runnable code) {
        Objects.requireNonNull(code, "code is null");
        Agent.require();
        return Measurement.of(code);
    }

    /**
     * As {@link #measure(Runnable)}, for code that has a value or throws a checked exception. The box round a primitive
     * value is not counted.
     *
     * @param <T> the type of the value
     * @param <E> what the code may throw
     * @param code what to measure
     * @return the allocations, and the value
     * @throws E if the code does
     * @throws IllegalStateException if another profiler holds the JVM's sampler
     */
    public static <T, E extends Throwable> Measured<T> measure(Measured.Code<T, E> code) throws E {
        Objects.requireNonNull(code, "code is null");
        Agent.require();
        return Measurement.of(code);
    }

    /**
     * Labels what this thread allocates, on the heap and off it, until the scope is closed. Scopes nest, and the
     * innermost value of a key counts. With no agent it does nothing, and loads none.
     *
     * <pre>{@code try (var scope = HeapMonitor.label("tenant", "acme")) { … }}</pre>
     *
     * @param key such as {@code "tenant"}
     * @param value any text, of which 255 bytes are kept; null or empty means that there is no such label
     * @return the scope, to be closed on this thread
     * @throws IllegalArgumentException if the key is empty
     */
    public static LabelScope label(String key, String value) {
        if (Objects.requireNonNull(key, "key is null").isEmpty()) {
            throw new IllegalArgumentException("key is empty; name the label, as in \"tenant\"");
        }
        return LabelCell.open(key, value == null ? "" : value);
    }

    /**
     * Carries this thread's labels to wherever a task runs.
     *
     * @param task what to run
     * @return a task that runs it with the labels of this moment, in place of its own thread's
     */
    public static Runnable wrap(Runnable task) {
        return LabelledExecutor.wrap(task);
    }

    /**
     * Carries this thread's labels to wherever a task runs.
     *
     * @param <T> its result
     * @param task what to call
     * @return a task that calls it with the labels of this moment, in place of its own thread's
     */
    public static <T> Callable<T> wrap(Callable<T> task) {
        return LabelledExecutor.wrap(task);
    }

    /**
     * Carries labels to an executor's threads.
     *
     * @param executor what runs the tasks
     * @return one that runs each task with the labels that its thread had on handing it over
     */
    public static Executor wrap(Executor executor) {
        Objects.requireNonNull(executor, "executor is null");
        return task -> executor.execute(wrap(task));
    }

    /**
     * Carries labels to an executor's threads.
     *
     * @param executor what runs the tasks
     * @return one that runs each task with the labels that its thread had on handing it over
     */
    public static ExecutorService wrap(ExecutorService executor) {
        return new LabelledExecutor(Objects.requireNonNull(executor, "executor is null"));
    }

    /**
     * Carries labels to a scheduler's threads.
     *
     * @param executor what runs the tasks
     * @return one that runs each task, every time, with the labels that its thread had on scheduling it
     */
    public static ScheduledExecutorService wrap(ScheduledExecutorService executor) {
        return new LabelledExecutor.Scheduled(Objects.requireNonNull(executor, "executor is null"));
    }

    private static List<Trace> traces(int store) {
        Agent.require();
        return new Decoder(Agent.traces(store)).traces();
    }

    private static void requireNotNegative(String name, int value) {
        if (value < 0) {
            throw new IllegalArgumentException(name + " is " + value + "; it must be 0 or more");
        }
    }
}
