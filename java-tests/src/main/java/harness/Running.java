package harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** A process that a test started. Closing it kills it, and all that it started. */
public final class Running implements AutoCloseable {
    private final List<String> words;
    private final Path folder;
    private final Duration patience;
    private final Path stdout;
    private final Path stderr;
    private final Process process;
    private final PrintStream stdin;
    private int linesRead;

    Running(ProcessBuilder builder, Duration patience) throws IOException {
        Path streams = Build.newFolder();
        this.words = List.copyOf(builder.command());
        this.folder = builder.directory().toPath();
        this.patience = patience;
        this.stdout = streams.resolve("stdout");
        this.stderr = streams.resolve("stderr");
        this.process = builder.redirectOutput(stdout.toFile()).redirectError(stderr.toFile()).start();
        this.stdin = new PrintStream(process.getOutputStream(), true, UTF_8);
    }

    public long pid() {
        return process.pid();
    }

    public Path folder() {
        return folder;
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    public String stdout() {
        return read(stdout);
    }

    public String stderr() {
        return read(stderr);
    }

    /** Writes a line to its standard input. */
    public void send(String line) {
        stdin.println(line);
    }

    /** Sends a signal, named as in {@code TERM}. */
    public void signal(String name) {
        new Program("sh", "-c", "kill -" + name + " " + pid()).run().succeeded();
    }

    /** Waits for the next line of stdout that starts so, and returns the rest of it. */
    public String awaitLine(String start) {
        await("a line that starts with " + start, () -> nextLine(start).isPresent());
        linesRead = nextLine(start).orElseThrow() + 1;
        return wholeLines().get(linesRead - 1).substring(start.length()).trim();
    }

    /** Waits for a condition, which must come about while the process lives. */
    public void await(String what, BooleanSupplier condition) {
        long deadline = System.nanoTime() + patience.toNanos();
        while (true) {
            boolean hopeless = !process.isAlive() || System.nanoTime() > deadline;
            if (condition.getAsBoolean()) {
                return;
            }
            if (hopeless) {
                throw new AssertionError("waited in vain for " + what + "\n" + soFar());
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(25));
        }
    }

    /** Closes its standard input and waits for its end. A complaint from {@code -Xcheck:jni} fails the test. */
    public Result finish() {
        stdin.close();
        if (process.onExit().completeOnTimeout(null, patience.toMillis(), TimeUnit.MILLISECONDS).join() == null) {
            throw new AssertionError("still running after " + patience + "\n" + soFar());
        }
        return soFar().withoutJniComplaints();
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
    }

    private Result soFar() {
        return new Result(words, folder, pid(), process.isAlive() ? -1 : process.exitValue(), stdout(), stderr());
    }

    private List<String> wholeLines() {
        String text = stdout();
        return text.substring(0, text.lastIndexOf('\n') + 1).lines().collect(Collectors.toList());
    }

    private Optional<Integer> nextLine(String start) {
        List<String> lines = wholeLines();
        for (int index = linesRead; index < lines.size(); index++) {
            if (lines.get(index).startsWith(start)) {
                return Optional.of(index);
            }
        }
        return Optional.empty();
    }

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
