package leaks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static leaks.Verdicts.growing;
import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Running;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A concurrent marking of G1 proves only what was so at its start. The JVM's own log says when that was. */
class SlowMarkingTest {
    private static final Pattern PAUSE = Pattern.compile("\\[(\\d+)ms\\] GC\\(\\d+\\) Pause (.*)");
    private static final int NODES = Build.LONG ? 25_000_000 : 1_000_000;
    private static final int MARKINGS = Build.LONG ? 4 : 2;

    @ParameterizedTest
    @MethodSource("harness.Jdk#all")
    void whatDiesMeanwhileIsNotGrowing(Jdk jdk) {
        Jvm jvm = Jvm.on(jdk).collector(Collector.G1).agent("paused").flags("-Xms900m", "-Xmx900m", "-Xmn8m",
                "-XX:MaxTenuringThreshold=0", "-XX:-G1UseAdaptiveIHOP", "-XX:InitiatingHeapOccupancyPercent=1", "-Xlog:gc:stdout:timemillis");
        try (Running running = jvm.scenario(Shapes.class, "slowMarking", NODES).start()) {
            running.awaitLine("READY");
            Heapmon.text("attach", running.pid(), "--interval", "32k");
            Path file = running.folder().resolve("p.pb.gz");
            List<Long> exactStarts = new ArrayList<>();
            running.await(MARKINGS + " markings dated to their very start", () -> {
                LockSupport.parkNanos(Duration.ofMillis(500).toNanos());
                Heapmon.text("dump", running.pid(), "-o", file);
                assertThat(growing(Heapmon.report("leaks", file))).as("in " + running.folder()).isEmpty();
                wholeHeapUnixMillis(file).ifPresent(millis -> {
                    if (isStartOfLongMarking(pauses(running), millis) && !exactStarts.contains(millis)) {
                        exactStarts.add(millis);
                    }
                });
                return exactStarts.size() >= MARKINGS;
            });
        }
    }

    /** On a busy machine the agent may take an earlier pause for the start, but never a later one. */
    private static boolean isStartOfLongMarking(List<MatchResult> pauses, long millis) {
        MatchResult nearest = pauses.stream()
                .filter(pause -> pause.group(2).startsWith("Young"))
                .min(Comparator.comparingLong(pause -> Math.abs(Long.parseLong(pause.group(1)) - millis)))
                .orElseThrow();
        String later = pauses.subList(pauses.indexOf(nearest), pauses.size()).stream()
                .map(pause -> pause.group(2).contains("Concurrent Start") ? "S" : pause.group(2).substring(0, 1))
                .collect(Collectors.joining());
        assertThat(later).as("Young, Start, Remark and Cleanup, from the time that the profile gives").matches(".*SY*R.*");
        return later.matches("SY+R.*");
    }

    private static List<MatchResult> pauses(Running running) {
        return PAUSE.matcher(running.stdout()).results().collect(Collectors.toList());
    }

    private static OptionalLong wholeHeapUnixMillis(Path profile) {
        try (InputStream in = new GZIPInputStream(Files.newInputStream(profile))) {
            String text = new String(in.readAllBytes(), ISO_8859_1);
            return Pattern.compile("\"started_unix_millis\":(\\d+).*\"whole_heap_millis\":(\\d+)").matcher(text).results()
                    .mapToLong(times -> Long.parseLong(times.group(1)) + Long.parseLong(times.group(2)))
                    .findFirst();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
