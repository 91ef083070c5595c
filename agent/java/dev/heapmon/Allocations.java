package dev.heapmon;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Exactly what one call of {@link HeapMonitor#measure(Runnable)} allocated on its thread, and what other threads
 * allocated meanwhile. A budget covers both. Immutable.
 */
public class Allocations {
    private static final int LINES_SHOWN = 10;
    private static final Pattern JDK_CLASS = Pattern.compile("(java|javax|jdk|sun|com\\.sun)\\..*");
    private static final List<String> LINKERS = List.of("java.lang.ClassLoader", "java.lang.invoke.MethodHandleNatives");

    /** No object is smaller, even with compact headers. */
    private static final int SMALLEST_OBJECT_BYTES = 8;

    private final List<Site> sites;
    private final OtherThreads others;

    Allocations(List<Site> sites, OtherThreads others) {
        this.others = others;
        this.sites = sites.stream()
                .sorted(Comparator.comparingLong(Site::bytes).reversed())
                .collect(Collectors.toUnmodifiableList());
    }

    /**
     * The size of all that was allocated on the measuring thread.
     *
     * @return bytes
     */
    public long bytes() {
        return sites.stream().mapToLong(Site::bytes).sum();
    }

    /**
     * The number of objects allocated on the measuring thread.
     *
     * @return objects, arrays included
     */
    public long objects() {
        return sites.stream().mapToLong(Site::objects).sum();
    }

    /**
     * The totals for each stack and class.
     *
     * @return an unmodifiable list, largest first
     */
    public List<Site> sites() {
        return sites;
    }

    /**
     * What other threads allocated meanwhile, whether or not the code gave them the work. Left out are the JVM's and the
     * build tools' own threads, and those that were themselves measuring.
     *
     * @return an unmodifiable map from a thread's name to its exact bytes, largest first
     */
    public Map<String, Long> otherThreads() {
        return others.bytesByName();
    }

    /**
     * The size of what this thread and the {@linkplain #otherThreads() others} allocated.
     *
     * @return bytes
     */
    public long totalBytes() {
        return bytes() + others.bytes();
    }

    /**
     * Leaves out other threads that have nothing to do with the code.
     *
     * @param names whole names, in which {@code *} is any text; {@code "*"} leaves only the measuring thread
     * @return the rest
     */
    public Allocations ignoringThreads(String... names) {
        return new Allocations(sites, others.without(OtherThreads.pattern(names)));
    }

    /**
     * Leaves out some of the measuring thread's sites, such as with {@code Site::isClassLoading}.
     *
     * @param isIgnored picks them
     * @return the rest
     */
    public Allocations ignoringSites(Predicate<Site> isIgnored) {
        return new Allocations(sites.stream().filter(isIgnored.negate()).collect(Collectors.toList()), others);
    }

    /**
     * Checks a budget in bytes, for this thread and the others together.
     *
     * @param budget the most bytes that are acceptable
     * @return this, for further checks
     * @throws AssertionError if more were allocated, or another thread had not finished; its message lists the lines
     *     responsible
     * @throws IllegalArgumentException if the budget is negative
     */
    public Allocations assertBytesAtMost(long budget) {
        return check(totalBytes(), budget, "bytes");
    }

    /**
     * Checks a budget in objects. Only the bytes of other threads are known, so they count as the most objects that
     * those could be.
     *
     * @param budget the most objects that are acceptable
     * @return this, for further checks
     * @throws AssertionError if more were allocated, or another thread had not finished; its message lists the lines
     *     responsible
     * @throws IllegalArgumentException if the budget is negative
     */
    public Allocations assertObjectsAtMost(long budget) {
        return check(objects() + others.bytes() / SMALLEST_OBJECT_BYTES, budget, "objects");
    }

    private Allocations check(long actual, long budget, String unit) {
        if (budget < 0) {
            throw new IllegalArgumentException("the budget is " + budget + " " + unit + "; it must be 0 or more");
        }
        if (actual > budget || !others.areCounted()) {
            boolean isSure = actual > budget && (unit.equals("bytes") || objects() > budget);
            String advice = others.isEmpty() ? "" : String.format("%n  If those threads have nothing to do with this code, "
                    + "name them in ignoringThreads, or run no other test at the same time.");
            throw new AssertionError(String.format(Locale.ROOT, "%s the budget of %,d %s: %s%s",
                    isSure ? "over" : "not shown to be within", budget, unit, this, advice));
        }
        return this;
    }

    /** The totals, and the largest lines. What the JDK allocates is charged to the line that called it. */
    @Override
    public String toString() {
        StringBuilder text = new StringBuilder(
                String.format(Locale.ROOT, "allocated %,d bytes in %,d objects", bytes(), objects()));
        text.append(others.isEmpty() ? "" : " on this thread").append(lines(sites));
        long onceOnly = sites.stream().filter(Site::isClassLoading).mapToLong(Site::bytes).sum();
        if (onceOnly > 0) {
            text.append(String.format(Locale.ROOT, "%n  %,d of the bytes went on loading and linking classes; "
                    + "run the code once before measuring to leave them out", onceOnly));
        }
        text.append(others);
        if (!others.sampledSites().isEmpty()) {
            text.append(String.format("%n  of which samples show about")).append(lines(others.sampledSites()));
        }
        return text.toString();
    }

    /** Each begins with a line break. */
    private static String lines(List<Site> sites) {
        Map<String, Site> lines = new LinkedHashMap<>();
        for (Site site : sites) {
            lines.merge(site.className + " at " + site.responsibleLine(), site, Site::plus);
        }
        StringBuilder text = new StringBuilder();
        lines.entrySet().stream()
                .sorted(Map.Entry.comparingByValue(Comparator.comparingLong(Site::bytes).reversed()))
                .limit(LINES_SHOWN)
                .forEach(line -> text.append(String.format(Locale.ROOT, "%n  %,13d bytes %,10d x %s",
                        line.getValue().bytes, line.getValue().objects, line.getKey())));
        if (lines.size() > LINES_SHOWN) {
            text.append(String.format(Locale.ROOT, "%n  and %,d more lines", lines.size() - LINES_SHOWN));
        }
        return text.toString();
    }

    /** A stack and a class, with what was allocated there. */
    public static final class Site {
        private final List<StackTraceElement> frames;
        private final String className;
        private final long bytes;
        private final long objects;

        Site(List<StackTraceElement> frames, String className, long bytes, long objects) {
            this.frames = frames;
            this.className = className;
            this.bytes = bytes;
            this.objects = objects;
        }

        /**
         * The stack, as far out as the measured code.
         *
         * @return an unmodifiable list, innermost first
         */
        public List<StackTraceElement> frames() {
            return frames;
        }

        /**
         * The class of the objects as it is written in source.
         *
         * @return a name such as {@code byte[]}
         */
        public String className() {
            return className;
        }

        /**
         * The size of the objects together.
         *
         * @return bytes
         */
        public long bytes() {
            return bytes;
        }

        /**
         * The number of objects.
         *
         * @return at least 1
         */
        public long objects() {
            return objects;
        }

        /**
         * Whether this was for loading, linking or initializing a class, which happens only once.
         *
         * @return true if a second run would not have it
         */
        public boolean isClassLoading() {
            return frames.stream()
                    .anyMatch(frame -> LINKERS.contains(frame.getClassName()) || frame.getMethodName().equals("<clinit>"));
        }

        private Site plus(Site other) {
            return new Site(frames, className, bytes + other.bytes, objects + other.objects);
        }

        private String responsibleLine() {
            return frames.stream()
                    .filter(frame -> !JDK_CLASS.matcher(frame.getClassName()).matches())
                    .findFirst()
                    .or(() -> frames.stream().findFirst())
                    .map(StackTraceElement::toString)
                    .orElse("no Java frame");
        }

        @Override
        public String toString() {
            return String.format(Locale.ROOT, "%,d bytes in %,d x %s at %s", bytes, objects, className, responsibleLine());
        }
    }
}
