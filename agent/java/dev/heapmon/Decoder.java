package dev.heapmon;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads the agent's results. agent/src/entry/api/encoder.rs writes them, and describes their layout. */
final class Decoder {
    private static final int LABEL_LINE = -3;

    private final ByteBuffer input;
    private final List<String> texts = new ArrayList<>();
    private final List<StackTraceElement> frames = new ArrayList<>();
    private final List<List<StackTraceElement>> stacks = new ArrayList<>();
    private final List<Map<String, String>> labels = new ArrayList<>();

    Decoder(byte[] bytes) {
        input = ByteBuffer.wrap(bytes);
    }

    List<Trace> traces() {
        List<Trace> traces = new ArrayList<>();
        while (input.hasRemaining()) {
            int stack = stack();
            traces.add(new Trace(stacks.get(stack), labels.get(stack), text(), input.getLong(), input.getDouble(),
                    input.getLong(), text(), Instant.ofEpochMilli(input.getLong()), Duration.ofMillis(input.getLong()),
                    input.getInt()));
        }
        return Collections.unmodifiableList(traces);
    }

    List<Allocations.Site> sites() {
        List<Allocations.Site> sites = new ArrayList<>();
        while (input.hasRemaining()) {
            sites.add(site());
        }
        return sites;
    }

    /** The first part of what {@link Agent#endWatch} returns. */
    List<ThreadReading> endedThreads() {
        List<ThreadReading> threads = new ArrayList<>();
        for (int left = input.getInt(); left > 0; left--) {
            threads.add(new ThreadReading(input.getLong(), input.getLong(), text(), false, false));
        }
        return threads;
    }

    /** The rest of it, by the name of the thread. */
    Map<String, List<Allocations.Site>> sampledSites() {
        Map<String, List<Allocations.Site>> sites = new HashMap<>();
        while (input.hasRemaining()) {
            sites.computeIfAbsent(text(), thread -> new ArrayList<>()).add(site());
        }
        return sites;
    }

    SamplingStats stats() {
        return new SamplingStats(input.getLong(), input.getLong(), input.getLong(), input.getDouble(),
                input.getDouble(), input.getLong(), input.getLong(), Duration.ofNanos(input.getLong()));
    }

    private Allocations.Site site() {
        return new Allocations.Site(stacks.get(stack()), text(), input.getLong(), input.getLong());
    }

    /** Returns its place among the stacks, and their labels. */
    private int stack() {
        int index = input.getInt();
        if (index == stacks.size()) {
            List<StackTraceElement> stack = new ArrayList<>();
            Map<String, String> pairs = new TreeMap<>();
            for (int left = input.getInt(); left > 0; left--) {
                StackTraceElement frame = frame();
                if (frame.getLineNumber() == LABEL_LINE) {
                    pairs.put(frame.getClassName(), frame.getMethodName());
                } else {
                    stack.add(frame);
                }
            }
            stacks.add(List.copyOf(stack));
            labels.add(pairs.isEmpty() ? Map.of() : Collections.unmodifiableMap(pairs));
        }
        return index;
    }

    private StackTraceElement frame() {
        int index = input.getInt();
        if (index == frames.size()) {
            String className = text();
            String methodName = text();
            String fileName = text();
            frames.add(new StackTraceElement(className, methodName, fileName.isEmpty() ? null : fileName, input.getInt()));
        }
        return frames.get(index);
    }

    private String text() {
        int index = input.getInt();
        if (index == texts.size()) {
            byte[] utf8 = new byte[input.getInt()];
            input.get(utf8);
            texts.add(new String(utf8, StandardCharsets.UTF_8));
        }
        return texts.get(index);
    }
}
