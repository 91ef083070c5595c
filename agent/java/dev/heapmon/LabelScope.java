package dev.heapmon;

import java.nio.ByteBuffer;

/** While it is open, what its thread allocates has its label. {@link HeapMonitor#label} opens one. */
public final class LabelScope implements AutoCloseable {
    static final LabelScope NONE = new LabelScope(null, 0, 0);

    final ByteBuffer cells;
    final int offset;
    /** The cell's first word, and if this scope rewrote the labels then those, as they were before it. */
    final long outer;
    byte[] outerText;

    /** Null once it is closed. */
    private Thread owner;

    LabelScope(ByteBuffer cells, int offset, long outer) {
        this.cells = cells;
        this.offset = offset;
        this.outer = outer;
        this.owner = cells == null ? null : Thread.currentThread();
    }

    /** Gives the thread back the labels that it had before. A second call does nothing, nor does one on another thread. */
    @Override
    public void close() {
        if (owner == Thread.currentThread()) {
            owner = null;
            LabelCell.close(this);
        }
    }
}
