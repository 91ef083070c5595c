package dev.heapmon;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Rewrites a thread's labels where the next one cannot simply be appended: it is long, or not ASCII, or the cell is full. */
final class LabelText {
    static final byte[] NONE = {};
    static final int MAX_FIELD_BYTES = 255;

    /** Values are not cut shorter than this. The outermost labels go instead. */
    private static final int LEAST_VALUE_BYTES = 24;
    private static final byte[] CUT = "[cut]".getBytes(StandardCharsets.UTF_8);
    private static final byte[] OTHER = "[other]".getBytes(StandardCharsets.UTF_8);

    private LabelText() {}

    /** The labels of {@code text} that are not hidden, and one more, cut down to fit a cell. */
    static byte[] with(byte[] text, String key, String value) {
        List<byte[][]> labels = new ArrayList<>();
        for (int at = 0; at < text.length; ) {
            byte[] outerKey = field(text, at);
            byte[] outerValue = field(text, at + 1 + outerKey.length);
            add(labels, outerKey, outerValue);
            at += 2 + outerKey.length + outerValue.length;
        }
        add(labels, encode(key), encode(value));
        byte[] result = join(labels);
        while (result.length > LabelCell.TEXT_BYTES) {
            byte[][] longest = Collections.max(labels, Comparator.comparingInt(label -> label[1].length));
            if (longest[1].length > LEAST_VALUE_BYTES) {
                int excess = result.length - LabelCell.TEXT_BYTES;
                longest[1] = cut(longest[1], Math.max(LEAST_VALUE_BYTES, longest[1].length - excess));
            } else {
                labels.remove(0);
                add(labels, OTHER, OTHER);
            }
            result = join(labels);
        }
        return result;
    }

    private static byte[] field(byte[] text, int at) {
        return at < text.length ? Arrays.copyOfRange(text, at + 1, at + 1 + Byte.toUnsignedInt(text[at])) : NONE;
    }

    private static void add(List<byte[][]> labels, byte[] key, byte[] value) {
        labels.removeIf(label -> Arrays.equals(label[0], key));
        if (value.length > 0) {
            labels.add(new byte[][] {key, value});
        }
    }

    private static byte[] encode(String field) {
        byte[] bytes = field.substring(0, Math.min(field.length(), MAX_FIELD_BYTES + 1)).getBytes(StandardCharsets.UTF_8);
        return bytes.length > MAX_FIELD_BYTES ? cut(bytes, MAX_FIELD_BYTES) : bytes;
    }

    /** Between two characters, and with a mark at its end. */
    private static byte[] cut(byte[] field, int maxBytes) {
        int end = maxBytes - CUT.length;
        while (end > 0 && (field[end] & 0xc0) == 0x80) {
            end--;
        }
        return ByteBuffer.allocate(end + CUT.length).put(field, 0, end).put(CUT).array();
    }

    private static byte[] join(List<byte[][]> labels) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (byte[][] label : labels) {
            for (byte[] field : label) {
                text.write(field.length);
                text.writeBytes(field);
            }
        }
        return text.toByteArray();
    }
}
