package dev.heapmon.jmh;

import dev.heapmon.HeapMonitor;
import dev.heapmon.Recording;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.ExternalProfiler;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.profile.ProfilerException;
import org.openjdk.jmh.results.AggregationPolicy;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.ScalarResult;
import org.openjdk.jmh.results.TextResult;
import org.openjdk.jmh.runner.IterationType;

/**
 * Gives bytes per operation, by line: {@code -prof dev.heapmon.jmh.HeapmonProfiler[:dir=FOLDER;interval=SIZE]}.
 *
 * <p>Each benchmark, mode and set of parameters gets one profile, of the measured iterations of all its forks.
 */
public final class HeapmonProfiler implements InternalProfiler, ExternalProfiler {
    /** JMH makes one instance in the launcher, which counts forks, and one in each fork. These tell a fork its place. */
    private static final String CONTINUES = "heapmon.jmh.continues";
    private static final String IS_FOLLOWED = "heapmon.jmh.isFollowed";

    private final Settings settings;
    private int forksBegun;

    private Path file;
    private boolean ownsSampling;
    private int iterationsMeasured;
    private Recording recording;

    /**
     * JMH calls this.
     *
     * @param options what follows the colon
     * @throws ProfilerException if one is unknown
     */
    public HeapmonProfiler(String options) throws ProfilerException {
        settings = new Settings(options);
    }

    @Override
    public String getDescription() {
        return "Bytes per operation by line, and a heapmon profile of each benchmark";
    }

    @Override
    public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {
        // Before the first warm-up, and so before JMH starts its workers: a running thread is sampled only after a while.
        if (file == null) {
            file = prepare(settings.fileOf(benchmark));
            ownsSampling = !HeapMonitor.isEnabled();
            if (ownsSampling) {
                HeapMonitor.start(settings.agentOptions());
            }
            // Links the calls, which would otherwise allocate in the first measured iteration.
            Recording.begin().close();
        }
        if (iteration.getType() == IterationType.MEASUREMENT) {
            recording = Recording.begin();
        }
    }

    @Override
    public Collection<? extends Result<?>> afterIteration(BenchmarkParams benchmark, IterationParams iteration,
            IterationResult result) {
        if (iteration.getType() != IterationType.MEASUREMENT) {
            return List.of();
        }
        // The count that -prof gc uses: it has the operations that threads do while they wait for one another.
        long operations = result.getMetadata().getAllOps();
        try (Recording ending = recording) {
            long bytes = ending.addTo(file, operations);
            double each = operations == 0 ? Double.NaN : (double) bytes / operations;
            List<Result<?>> results = new ArrayList<>();
            results.add(new ScalarResult("heapmon.alloc.norm", each, "B/op", AggregationPolicy.AVG));
            if (++iterationsMeasured == iteration.getCount()) {
                finish(results);
            }
            return results;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Path prepare(Path file) {
        try {
            Files.createDirectories(file.toAbsolutePath().getParent());
            if (!Boolean.getBoolean(CONTINUES)) {
                Files.deleteIfExists(file);
            }
            return file;
        } catch (IOException e) {
            throw new UncheckedIOException("cannot write " + file + "; name another folder with dir=", e);
        }
    }

    private void finish(List<Result<?>> results) throws IOException {
        if (ownsSampling) {
            HeapMonitor.stop();
        }
        if (!Boolean.getBoolean(IS_FOLLOWED)) {
            results.add(new TextResult(String.format("%sWrote %s%n", Recording.describe(file), file), "heapmon"));
        }
    }

    /** The first measured fork begins the file afresh, which drops an earlier run's and the warm-up forks'. */
    @Override
    public Collection<String> addJVMOptions(BenchmarkParams benchmark) {
        int fork = forksBegun - benchmark.getWarmupForks();
        List<String> options = new ArrayList<>();
        options.add("-D" + CONTINUES + "=" + (fork > 0));
        options.add("-D" + IS_FOLLOWED + "=" + (fork < benchmark.getForks() - 1));
        // From this version the JVM warns of a jar that loads a library.
        if (benchmark.getJdkVersion().matches("(2[4-9]|[3-9]\\d)\\b.*")) {
            options.add("--enable-native-access=ALL-UNNAMED");
        }
        return options;
    }

    @Override
    public Collection<String> addJVMInvokeOptions(BenchmarkParams benchmark) {
        return List.of();
    }

    @Override
    public void beforeTrial(BenchmarkParams benchmark) {
        forksBegun++;
    }

    @Override
    public Collection<? extends Result<?>> afterTrial(BenchmarkResult result, long pid, File out, File err) {
        return List.of();
    }

    @Override
    public boolean allowPrintOut() {
        return true;
    }

    @Override
    public boolean allowPrintErr() {
        return true;
    }
}
