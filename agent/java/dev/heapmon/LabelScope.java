package dev.heapmon;

import java.nio.ByteBuffer;

/** While it is open, what its thread allocates has its label. {@link HeapMonitor#label} opens one. */
public final class LabelScope implements AutoCloseable {
    static final LabelScope NONE = new LabelScope(null, 0, 0, null, 0);

    final ByteBuffer cells;
    final int offset;
    /** The cell's first word, as it was before this scope. */
    final long outer;
    /** Its thread's counts, and its own number among the scopes of its depth, or 0. */
    final long[] held;
    final long serial;
    boolean hasRewritten;

    /** Null once it is closed. */
    private Thread owner;

    LabelScope(ByteBuffer cells, int offset, long outer, long[] held, long serial) {
        this.cells = cells;
        this.offset = offset;
        this.outer = outer;
        this.held = held;
        this.serial = serial;
        this.owner = cells == null ? null : Thread.currentThread();
    }

    /**
     * Gives the thread back the labels that it had before. A second call does nothing, nor does one on another thread
     * while the scope's own is alive.
     */
    @Override
    public void close() {
        Thread thread = owner;
        boolean isOwn = thread == Thread.currentThread();
        if (isOwn || thread != null && !thread.isAlive()) {
            owner = null;
            LabelCell.close(this, isOwn);
        }
    }
}
