package dev.heapmon;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Exactly what one call of {@link HeapMonitor#measure} allocated. Immutable. */
public final class Allocations {
    private static final int LINES_SHOWN = 10;
    private static final Pattern JDK_CLASS = Pattern.compile("(java|javax|jdk|sun|com\\.sun)\\..*");
    private static final List<String> LINKERS = List.of("java.lang.ClassLoader", "java.lang.invoke.MethodHandleNatives");

    private final List<Site> sites;

    Allocations(List<Site> sites) {
        this.sites = sites.stream()
                .sorted(Comparator.comparingLong(Site::bytes).reversed())
                .collect(Collectors.toUnmodifiableList());
    }

    /**
     * The size of all that was allocated.
     *
     * @return bytes
     */
    public long bytes() {
        return sites.stream().mapToLong(Site::bytes).sum();
    }

    /**
     * The number of objects allocated.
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
     * Checks a budget in bytes.
     *
     * @param budget the most bytes that are acceptable
     * @return this, for further checks
     * @throws AssertionError if more were allocated; its message lists the lines responsible
     * @throws IllegalArgumentException if the budget is negative
     */
    public Allocations assertBytesAtMost(long budget) {
        return check(bytes(), budget, "bytes");
    }

    /**
     * Checks a budget in objects.
     *
     * @param budget the most objects that are acceptable
     * @return this, for further checks
     * @throws AssertionError if more were allocated; its message lists the lines responsible
     * @throws IllegalArgumentException if the budget is negative
     */
    public Allocations assertObjectsAtMost(long budget) {
        return check(objects(), budget, "objects");
    }

    private Allocations check(long actual, long budget, String unit) {
        if (budget < 0) {
            throw new IllegalArgumentException("the budget is " + budget + " " + unit + "; it must be 0 or more");
        }
        if (actual > budget) {
            throw new AssertionError(String.format(Locale.ROOT, "over the budget of %,d %s: %s", budget, unit, this));
        }
        return this;
    }

    /** The totals, and the largest lines. What the JDK allocates is charged to the line that called it. */
    @Override
    public String toString() {
        Map<String, Site> lines = new LinkedHashMap<>();
        for (Site site : sites) {
            lines.merge(site.className + " at " + site.responsibleLine(), site, Site::plus);
        }
        StringBuilder text = new StringBuilder(
                String.format(Locale.ROOT, "allocated %,d bytes in %,d objects", bytes(), objects()));
        lines.entrySet().stream()
                .sorted(Map.Entry.comparingByValue(Comparator.comparingLong(Site::bytes).reversed()))
                .limit(LINES_SHOWN)
                .forEach(line -> text.append(String.format(Locale.ROOT, "%n  %,13d bytes %,10d x %s",
                        line.getValue().bytes, line.getValue().objects, line.getKey())));
        if (lines.size() > LINES_SHOWN) {
            text.append(String.format(Locale.ROOT, "%n  and %,d more lines", lines.size() - LINES_SHOWN));
        }
        long onceOnly = sites.stream().filter(Site::isLinking).mapToLong(Site::bytes).sum();
        if (onceOnly > 0) {
            text.append(String.format(Locale.ROOT, "%n  %,d of the bytes went on loading and linking classes; "
                    + "run the code once before measuring to leave them out", onceOnly));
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

        private Site plus(Site other) {
            return new Site(frames, className, bytes + other.bytes, objects + other.objects);
        }

        private boolean isLinking() {
            return frames.stream().anyMatch(frame -> LINKERS.contains(frame.getClassName()));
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
