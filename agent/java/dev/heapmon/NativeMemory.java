package dev.heapmon;

import java.util.Objects;

/**
 * Reports on memory outside the Java heap, in the tables that {@code heapmon native} prints.
 *
 * <p>Tracking is turned on by the option {@code native}, as in {@code HeapMonitor.start("native=detail")}. After it
 * stops, its last figures stay readable, with the reason. Where it has never been on, every method throws an
 * {@link IllegalStateException}.
 *
 * <p>A native call is recorded before it returns, so a report always covers what {@link HeapMonitor#sync()} does.
 * Every method may be called from any thread. The reports are for people: their layout may change.
 */
public final class NativeMemory {
    /** The unit that a report shows sizes in. */
    public enum Unit {
        /** Whichever suits each figure. */
        AUTO,
        /** Bytes. */
        B,
        /** 1,024 bytes. */
        KB,
        /** 1,024 KB. */
        MB,
        /** 1,024 MB. */
        GB
    }

    private NativeMemory() {}

    /**
     * The container's charge, the ledger of the process's resident size, malloc and virtual memory by library and by
     * the JVM's own parts, and what they come to.
     *
     * @param unit the unit of all sizes
     * @return lines of text
     */
    public static String summary(Unit unit) {
        return report(unit, false, false);
    }

    /**
     * The summary, and the largest call sites. Those are recorded only with {@code native=detail}.
     *
     * @param unit the unit of all sizes
     * @return lines of text
     */
    public static String detail(Unit unit) {
        return report(unit, true, false);
    }

    /**
     * Remembers the figures of this moment, in place of any earlier baseline.
     *
     * @throws IllegalStateException if native tracking is off
     */
    public static void baseline() {
        Agent.require();
        setBaseline();
    }

    /**
     * The signed change in the summary since the baseline.
     *
     * @param unit the unit of all sizes
     * @return lines of text
     * @throws IllegalStateException if there is no baseline
     */
    public static String summaryDiff(Unit unit) {
        return report(unit, false, true);
    }

    /**
     * The signed change in the summary since the baseline, and the call sites that have changed most.
     *
     * @param unit the unit of all sizes
     * @return lines of text
     * @throws IllegalStateException if there is no baseline
     */
    public static String detailDiff(Unit unit) {
        return report(unit, true, true);
    }

    private static String report(Unit unit, boolean detail, boolean diff) {
        Objects.requireNonNull(unit, "unit is null; pass Unit.AUTO to let each figure choose");
        Agent.require();
        return render(unit.ordinal(), detail, diff);
    }

    private static native String render(int unit, boolean detail, boolean diff);

    private static native void setBaseline();
}
