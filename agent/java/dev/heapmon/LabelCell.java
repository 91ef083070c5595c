package dev.heapmon;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Keeps each thread's labels in a cell of the agent's memory, which agent/src/labels/cells.rs lays out. A scope is then a
 * few stores with no call into the agent, and the text is looked at only when an allocation is sampled.
 */
final class LabelCell {
    private static final int CELL_BYTES = 512;
    static final int TEXT_BYTES = CELL_BYTES - Long.BYTES;
    private static final int CHUNK_CELLS = 1024;
    private static final int MAX_CHUNKS = 128;
    private static final long GENERATION = -1L << 32;
    private static final long ONE_SCOPE = 1 << 16;
    private static final long SCOPES = 0xffff * ONE_SCOPE;
    private static final long LENGTH = 0xffff;
    /** A thread holds its ticket, and then how many scopes it has opened at each of so many depths. */
    private static final int COUNTED_DEPTHS = 13;

    /** False once the agent has been looked for in vain. One that is loaded later sets it. */
    static volatile boolean mayHaveAgent = true;

    private static boolean hasAgent;

    private LabelCell() {}

    /** A program that runs without the agent never sets these up. */
    private static final class Shared {
        static final VarHandle HEADER = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());
        static final AtomicReferenceArray<ByteBuffer> CHUNKS = new AtomicReferenceArray<>(MAX_CHUNKS);
        /** Only the JDK's types, so that a pool's threads keep no class loader of a redeployed application alive. */
        static final ThreadLocal<long[]> TICKET = new ThreadLocal<>();
        /** The innermost scope that rewrote the cell: the scopes round it, the text before it, and the next such record. */
        static final ThreadLocal<Object[]> REWRITE = new ThreadLocal<>();
    }

    /** Adds a label to this thread's. An empty value hides the key. */
    static LabelScope open(String key, String value) {
        LabelScope scope = enter();
        if (scope.cells != null) {
            int start = scope.offset + Long.BYTES;
            int end = start + TEXT_BYTES;
            int at = putAscii(scope.cells, putAscii(scope.cells, start + length(scope.outer), end, key), end, value);
            if (at <= end) {
                publish(scope, at - start);
            } else {
                replace(scope, LabelText.with(text(scope.cells, scope.offset, scope.outer), key, value));
            }
        }
        return scope;
    }

    /** Puts what {@link #capture} gave in place of this thread's labels. */
    static LabelScope open(byte[] text) {
        LabelScope scope = enter();
        if (scope.cells != null) {
            replace(scope, text);
        }
        return scope;
    }

    /** This thread's labels. */
    static byte[] capture() {
        try (LabelScope scope = enter()) {
            return scope.cells == null ? LabelText.NONE : text(scope.cells, scope.offset, scope.outer);
        }
    }

    /** Ends the scopes inside it too. If one outside it has done so already, the cell may be another scope's by now. */
    static void close(LabelScope scope, boolean isOwn) {
        long header = (long) Shared.HEADER.getOpaque(scope.cells, scope.offset);
        boolean isReplaced = scope.serial != 0 && scope.serial != scope.held[countIndex(scope.outer)];
        if (((header ^ scope.outer) & GENERATION) == 0 && (header & SCOPES) > (scope.outer & SCOPES) && !isReplaced) {
            if (isOwn && (scope.hasRewritten || (header & SCOPES) != (inner(scope.outer) & SCOPES))) {
                undoRewrites(scope);
            }
            Shared.HEADER.setRelease(scope.cells, scope.offset, scope.outer);
        }
    }

    /** Opens a scope that has the labels of the one round it. */
    private static LabelScope enter() {
        if (!hasAgent && !(mayHaveAgent && findAgent())) {
            return LabelScope.NONE;
        }
        long[] held = Shared.TICKET.get();
        for (held = held == null ? renew() : held; held != null; held = renew()) {
            long ticket = held[0];
            ByteBuffer cells = Shared.CHUNKS.get((int) ticket / CHUNK_CELLS);
            int offset = ((int) ticket & (CHUNK_CELLS - 1)) * CELL_BYTES;
            long outer = (long) Shared.HEADER.getOpaque(cells, offset);
            // The scope comes first, so that an OutOfMemoryError leaves the cell as it was.
            int index = countIndex(outer);
            LabelScope scope = new LabelScope(cells, offset, outer, held, index < held.length ? ++held[index] : 0);
            // Until it has an open scope, the cell can be taken.
            if (((outer ^ ticket) & GENERATION) == 0
                    && ((outer & SCOPES) != 0 || Shared.HEADER.compareAndSet(cells, offset, outer, inner(outer)))) {
                return scope;
            }
        }
        return LabelScope.NONE;
    }

    private static int countIndex(long header) {
        return 1 + (int) ((header & SCOPES) / ONE_SCOPE);
    }

    /** Returns what the thread holds, with a ticket that held a moment ago, or null. */
    private static long[] renew() {
        long ticket = claim(Thread.currentThread());
        int index = (int) ticket / CHUNK_CELLS;
        if (ticket != 0 && Shared.CHUNKS.get(index) == null) {
            ByteBuffer cells = chunk(index);
            if (cells == null) {
                return null;
            }
            Shared.CHUNKS.set(index, cells.order(ByteOrder.LITTLE_ENDIAN));
        }
        long[] held = ticket == 0 ? null : Arrays.copyOf(new long[] {ticket}, 1 + COUNTED_DEPTHS);
        Shared.TICKET.set(held);
        return held;
    }

    /** It never loads the library that the jar carries: a label is no reason to. */
    private static boolean findAgent() {
        try {
            hasAgent = chunk(0) != null;
        } catch (UnsatisfiedLinkError e) {
            mayHaveAgent = false;
        }
        return hasAgent;
    }

    /** The count stops at its limit, which only scopes that are never closed can reach. */
    private static long inner(long outer) {
        return (outer & SCOPES) == SCOPES ? outer : outer + ONE_SCOPE;
    }

    private static int length(long header) {
        return (int) (header & LENGTH);
    }

    private static void publish(LabelScope scope, int length) {
        Shared.HEADER.setRelease(scope.cells, scope.offset, inner(scope.outer) & ~LENGTH | length);
    }

    private static void replace(LabelScope scope, byte[] text) {
        Object[] last = Shared.REWRITE.get();
        long scopes = scope.outer & SCOPES;
        if (length(scope.outer) > 0 && (last == null || (long) last[0] < scopes)) {
            Shared.REWRITE.set(new Object[] {scopes, text(scope.cells, scope.offset, scope.outer), last});
            scope.hasRewritten = true;
        }
        put(scope, text);
        publish(scope, text.length);
    }

    /** Those of a scope, and of any that were left open inside it. */
    private static void undoRewrites(LabelScope scope) {
        Object[] last = Shared.REWRITE.get();
        for (; last != null && (long) last[0] >= (scope.outer & SCOPES); last = (Object[]) last[2]) {
            put(scope, (byte[]) last[1]);
        }
        Shared.REWRITE.set(last);
    }

    /** Returns where the field ends, or a place past {@code end} if it is too long or not ASCII. It writes whole words. */
    private static int putAscii(ByteBuffer cells, int at, int end, String field) {
        int length = field.length();
        if (length > LabelText.MAX_FIELD_BYTES || 1 + length + Long.BYTES > end - at) {
            return end + 1;
        }
        long word = pack(field, 0);
        long bits = word;
        cells.putLong(at, word << 8 | length);
        for (int from = 7; from < length; from += 7) {
            word = pack(field, from);
            bits |= word;
            cells.putLong(at + 1 + from, word);
        }
        return bits >= 0 ? at + 1 + length : end + 1;
    }

    /** Up to seven characters, a byte each, or -1 if one is not ASCII. A loop's set-up would cost more than all of this. */
    @SuppressWarnings("fallthrough")
    private static long pack(String text, int from) {
        long even = 0;
        long odd = 0;
        switch (Math.min(7, text.length() - from)) {
            case 7: even |= (long) text.charAt(from + 6) << 48;
            case 6: odd |= (long) text.charAt(from + 5) << 32;
            case 5: even |= (long) text.charAt(from + 4) << 32;
            case 4: odd |= (long) text.charAt(from + 3) << 16;
            case 3: even |= (long) text.charAt(from + 2) << 16;
            case 2: odd |= text.charAt(from + 1);
            case 1: even |= text.charAt(from);
            default:
        }
        return ((even | odd) & 0xff80ff80ff80ff80L) == 0 ? even | odd << 8 : -1;
    }

    private static void put(LabelScope scope, byte[] text) {
        for (int i = 0; i < text.length; i++) {
            scope.cells.put(scope.offset + Long.BYTES + i, text[i]);
        }
    }

    private static byte[] text(ByteBuffer cells, int offset, long header) {
        byte[] text = length(header) == 0 ? LabelText.NONE : new byte[length(header)];
        for (int i = 0; i < text.length; i++) {
            text[i] = cells.get(offset + Long.BYTES + i);
        }
        return text;
    }

    /** Returns the calling thread's ticket, or 0. */
    private static native long claim(Thread thread);

    /** Returns a buffer over that chunk of cells, or null. */
    private static native ByteBuffer chunk(int index);
}
