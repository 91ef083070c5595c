package dev.heapmon;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What other threads allocated during a measurement, by their names. Immutable. */
final class OtherThreads {
    private static final int THREADS_SHOWN = 10;

    private final Map<String, Long> bytes = new LinkedHashMap<>();
    /** Why a thread's count is not the whole of its work. */
    private final Map<String, String> doubts;
    private final Map<String, List<Allocations.Site>> sites;

    OtherThreads(Map<String, Long> bytes, Map<String, String> doubts, Map<String, List<Allocations.Site>> sites) {
        bytes.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .forEach(thread -> this.bytes.put(thread.getKey(), thread.getValue()));
        this.doubts = new TreeMap<>(doubts);
        this.sites = sites;
    }

    /** Matches any of the names, in which {@code *} is any text. */
    static Pattern pattern(String... names) {
        return Pattern.compile(Arrays.stream(names)
                .map(name -> Arrays.stream(name.split("\\*", -1)).map(Pattern::quote).collect(Collectors.joining(".*")))
                .reduce("(?!)", (others, name) -> others + "|" + name), Pattern.DOTALL);
    }

    OtherThreads without(Pattern names) {
        return new OtherThreads(without(bytes, names), without(doubts, names), without(sites, names));
    }

    private static <V> Map<String, V> without(Map<String, V> all, Pattern names) {
        Map<String, V> rest = new HashMap<>(all);
        rest.keySet().removeIf(names.asMatchPredicate());
        return rest;
    }

    Map<String, Long> bytesByName() {
        return Collections.unmodifiableMap(bytes);
    }

    long bytes() {
        return bytes.values().stream().mapToLong(Long::longValue).sum();
    }

    boolean areCounted() {
        return doubts.isEmpty();
    }

    boolean isEmpty() {
        return bytes.isEmpty() && areCounted();
    }

    /** Estimates. A thread that was there before the measurement may have none for its first few megabytes. */
    List<Allocations.Site> sampledSites() {
        return bytes.isEmpty() ? List.of() : sites.values().stream().flatMap(List::stream).collect(Collectors.toList());
    }

    /** Lines, each of which begins with a line break. */
    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        doubts.entrySet().stream().limit(THREADS_SHOWN).forEach(
                doubt -> text.append(String.format("%n  the thread \"%s\" %s", doubt.getKey(), doubt.getValue())));
        if (!bytes.isEmpty()) {
            text.append(String.format(Locale.ROOT, "%n  other threads allocated %,d bytes meanwhile", bytes()));
        }
        bytes.entrySet().stream().limit(THREADS_SHOWN).forEach(
                thread -> text.append(String.format(Locale.ROOT, "%n  %,13d bytes on \"%s\"", thread.getValue(), thread.getKey())));
        if (bytes.size() > THREADS_SHOWN) {
            text.append(String.format(Locale.ROOT, "%n  and %,d more threads", bytes.size() - THREADS_SHOWN));
        }
        return text.toString();
    }
}
