package harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A command line that is yet to be run. */
public final class Program {
    private final ProcessBuilder builder;
    private Duration patience = Duration.ofMinutes(3);

    /** A collection among the words stands for its items. */
    public Program(Object... words) {
        builder = new ProcessBuilder(flatten(words));
        builder.environment().remove("JAVA_TOOL_OPTIONS");
    }

    static List<String> flatten(Object... words) {
        return Arrays.stream(words)
                .flatMap(word -> word instanceof Collection ? flatten(((Collection<?>) word).toArray()).stream() : Stream.of(word))
                .map(Object::toString)
                .collect(Collectors.toList());
    }

    /** The working folder; by default a new one. */
    public Program in(Path folder) {
        builder.directory(folder.toFile());
        return this;
    }

    public Program env(String name, Object value) {
        builder.environment().put(name, value.toString());
        return this;
    }

    /** How long any one wait may take before it counts as a hang. */
    public Program patience(Duration limit) {
        patience = limit;
        return this;
    }

    public List<String> words() {
        return List.copyOf(builder.command());
    }

    public Running start() {
        if (builder.directory() == null) {
            in(Build.newFolder());
        }
        try {
            return new Running(builder, patience);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Runs it to its end, with an empty standard input. The status is not checked. */
    public Result run() {
        try (Running running = start()) {
            return running.finish();
        }
    }
}
