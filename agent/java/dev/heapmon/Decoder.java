package dev.heapmon;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Reads the agent's results. agent/src/api/encoder.rs writes them, and describes their layout. */
final class Decoder {
    private final ByteBuffer input;
    private final List<String> texts = new ArrayList<>();
    private final List<StackTraceElement> frames = new ArrayList<>();
    private final List<List<StackTraceElement>> stacks = new ArrayList<>();

    Decoder(byte[] bytes) {
        input = ByteBuffer.wrap(bytes);
    }

    List<Trace> traces() {
        List<Trace> traces = new ArrayList<>();
        while (input.hasRemaining()) {
            traces.add(new Trace(stack(), text(), input.getLong(), input.getDouble(), input.getLong(), text(),
                    Instant.ofEpochMilli(input.getLong()), Duration.ofMillis(input.getLong()), input.getInt()));
        }
        return Collections.unmodifiableList(traces);
    }

    Allocations allocations() {
        List<Allocations.Site> sites = new ArrayList<>();
        while (input.hasRemaining()) {
            sites.add(new Allocations.Site(stack(), text(), input.getLong(), input.getLong()));
        }
        return new Allocations(sites);
    }

    SamplingStats stats() {
        return new SamplingStats(input.getLong(), input.getLong(), input.getLong(), input.getDouble(),
                input.getDouble(), input.getLong(), input.getLong(), Duration.ofNanos(input.getLong()));
    }

    private List<StackTraceElement> stack() {
        int index = input.getInt();
        if (index == stacks.size()) {
            StackTraceElement[] stack = new StackTraceElement[input.getInt()];
            for (int i = 0; i < stack.length; i++) {
                stack[i] = frame();
            }
            stacks.add(List.of(stack));
        }
        return stacks.get(index);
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
