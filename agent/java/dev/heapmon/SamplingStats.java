package dev.heapmon;

import java.time.Duration;
import java.util.Locale;

/** The agent's account of its work since sampling last started. Immutable. */
public final class SamplingStats {
    private final long sampleCount;
    private final long garbageCollectedSamples;
    private final long droppedSamples;
    private final double meanInterval;
    private final double meanStackDepth;
    private final long collections;
    private final long memoryBytes;
    private final Duration samplingTime;

    SamplingStats(long sampleCount, long garbageCollectedSamples, long droppedSamples, double meanInterval,
            double meanStackDepth, long collections, long memoryBytes, Duration samplingTime) {
        this.sampleCount = sampleCount;
        this.garbageCollectedSamples = garbageCollectedSamples;
        this.droppedSamples = droppedSamples;
        this.meanInterval = meanInterval;
        this.meanStackDepth = meanStackDepth;
        this.collections = collections;
        this.memoryBytes = memoryBytes;
        this.samplingTime = samplingTime;
    }

    /**
     * Samples taken. Each is live, collected or dropped.
     *
     * @return their number
     */
    public long sampleCount() {
        return sampleCount;
    }

    /**
     * Samples whose object has been collected.
     *
     * @return their number
     */
    public long garbageCollectedSamples() {
        return garbageCollectedSamples;
    }

    /**
     * Samples thinned out of the live store. Those that stay carry their weight, so totals remain unbiased.
     *
     * @return their number
     */
    public long droppedSamples() {
        return droppedSamples;
    }

    /**
     * The observed distance between samples. It exceeds the interval where objects are as large as the interval.
     *
     * @return estimated bytes allocated per sample, or 0 before the first
     */
    public double meanInterval() {
        return meanInterval;
    }

    /**
     * The mean depth of the samples' stacks.
     *
     * @return frames, or 0 before the first sample
     */
    public double meanStackDepth() {
        return meanStackDepth;
    }

    /**
     * Collections seen.
     *
     * @return cycles, not pauses
     */
    public long collections() {
        return collections;
    }

    /**
     * The memory that the agent's stores and caches hold, outside the Java heap.
     *
     * @return bytes
     */
    public long memoryBytes() {
        return memoryBytes;
    }

    /**
     * The time that the program's threads have spent taking samples.
     *
     * @return the sum over all threads
     */
    public Duration samplingTime() {
        return samplingTime;
    }

    @Override
    public String toString() {
        return String.format(Locale.ROOT,
                "%d samples (%d collected, %d dropped), mean interval %.0f bytes, mean depth %.1f, %d collections, "
                        + "%d bytes of memory, %d ms sampling",
                sampleCount, garbageCollectedSamples, droppedSamples, meanInterval, meanStackDepth, collections,
                memoryBytes, samplingTime.toMillis());
    }
}
