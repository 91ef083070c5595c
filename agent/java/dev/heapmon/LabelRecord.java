package dev.heapmon;

import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One label as a cell holds it: a length, the key, a length and the value. Java can read a string only a character at a
 * time, so the records of labels that recur are kept, and written a word at a time.
 */
final class LabelRecord {
    private static final int SLOTS = 1024;
    /** Labels that never recur must not keep others out, or have all threads write to the table. */
    private static final int MISSES_PER_KEPT = 64;
    /** Shared with no lock: a record's fields are final. */
    private static final LabelRecord[] KEPT = new LabelRecord[SLOTS];

    private final String key;
    private final String value;
    private final int length;
    /** Most records fit in these two, and a loop's set-up would cost more than all the rest. */
    private final long first;
    private final long second;
    private final long[] rest;

    private LabelRecord(String key, String value, ByteBuffer cells, int at, int length) {
        this.key = key;
        this.value = value;
        this.length = length;
        first = cells.getLong(at);
        second = cells.getLong(at + Long.BYTES);
        rest = new long[Math.max(0, (length - 1) / Long.BYTES - 1)];
        for (int index = 0; index < rest.length; index++) {
            rest[index] = cells.getLong(at + (2 + index) * Long.BYTES);
        }
    }

    /** Returns where the record ends, or a place past {@code end} if it is too long or not ASCII. It writes whole words. */
    static int put(ByteBuffer cells, int at, int end, String key, String value) {
        if (value.length() > LabelText.MAX_FIELD_BYTES) {
            return end + 1;
        }
        int hash = 31 * key.hashCode() + value.hashCode();
        int slot = (hash ^ hash >>> 16) & (SLOTS - 1);
        LabelRecord kept = KEPT[slot];
        if (kept == null || !kept.value.equals(value) || !kept.key.equals(key) || !fits(at + kept.length, end)) {
            return putAfresh(cells, at, end, key, value, slot);
        }
        cells.putLong(at, kept.first).putLong(at + Long.BYTES, kept.second);
        for (int index = 0; index < kept.rest.length; index++) {
            cells.putLong(at + (2 + index) * Long.BYTES, kept.rest[index]);
        }
        return at + kept.length;
    }

    private static boolean fits(int recordEnd, int end) {
        return recordEnd + 2 * Long.BYTES <= end;
    }

    private static int putAfresh(ByteBuffer cells, int at, int end, String key, String value, int slot) {
        int recordEnd = putAscii(cells, putAscii(cells, at, end, key), end, value);
        if (fits(recordEnd, end) && (KEPT[slot] == null || ThreadLocalRandom.current().nextInt(MISSES_PER_KEPT) == 0)) {
            KEPT[slot] = new LabelRecord(key, value, cells, at, recordEnd - at);
        }
        return recordEnd;
    }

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

    /** Up to seven characters, a byte each, or -1 if one is not ASCII. */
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
}
