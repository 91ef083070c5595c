package dev.heapmon.junit;

import dev.heapmon.Trace;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What each line of the code under test holds at one moment, by class. */
final class Census {
    /** Where objects were not all followed, growth must be this many standard deviations. */
    private static final double DEVIATIONS = 4;

    private final Map<String, Held> sites = new HashMap<>();

    Census(List<Trace> live, String[] ignoredThreads) {
        List<Pattern> ignored = Arrays.stream(ignoredThreads)
                .map(name -> Pattern.compile(Pattern.quote(name).replace("*", "\\E.*\\Q"), Pattern.DOTALL))
                .collect(Collectors.toList());
        // Traces of one stack share its list.
        Map<List<StackTraceElement>, Optional<StackTraceElement>> lines = new IdentityHashMap<>();
        for (Trace trace : live) {
            Optional<StackTraceElement> line = lines.computeIfAbsent(trace.frames(), Frames::line);
            if (line.isPresent() && ignored.stream().noneMatch(name -> name.matcher(trace.threadName()).matches())) {
                sites.computeIfAbsent(trace.className() + " at " + line.get(), site -> new Held(line.get())).add(trace);
            }
        }
    }

    List<Growth> growthSince(Census earlier) {
        List<Growth> grown = new ArrayList<>();
        sites.forEach((site, now) -> {
            Held then = earlier.sites.getOrDefault(site, new Held(now.line));
            if (now.bytes - then.bytes > DEVIATIONS * Math.sqrt(Math.abs(now.variance - then.variance))) {
                grown.add(new Growth(site, now.line, Math.round(now.bytes - then.bytes), Math.round(now.objects - then.objects)));
            }
        });
        return grown;
    }

    private static final class Held {
        final StackTraceElement line;
        double bytes;
        double objects;
        double variance;

        Held(StackTraceElement line) {
            this.line = line;
        }

        void add(Trace trace) {
            bytes += trace.size() * trace.weight();
            objects += trace.weight();
            variance += Math.pow(trace.size(), 2) * trace.weight() * (trace.weight() - 1);
        }
    }

    static final class Growth {
        /** A class and a line, as text. */
        final String site;
        final StackTraceElement line;
        final long bytes;
        final long objects;

        Growth(String site, StackTraceElement line, long bytes, long objects) {
            this.site = site;
            this.line = line;
            this.bytes = bytes;
            this.objects = objects;
        }
    }
}
