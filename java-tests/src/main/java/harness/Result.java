package harness;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What a process left behind. */
public final class Result {
    /** Up to JDK 17, any JNI call in an event is charged with the many references that JMX's method holds below it. */
    private static final Pattern JNI_COMPLAINT =
            Pattern.compile("(WARNING|ERROR) in native method|WARNING: JNI(?! local refs.*\\R.*\\.getDiagnosticCommandInfo\\()");
    private static final int CHARACTERS_SHOWN = 6000;

    private final List<String> words;
    private final Path folder;
    private final long pid;
    private final int status;
    private final String stdout;
    private final String stderr;

    Result(List<String> words, Path folder, long pid, int status, String stdout, String stderr) {
        this.words = words;
        this.folder = folder;
        this.pid = pid;
        this.status = status;
        this.stdout = stdout;
        this.stderr = stderr;
    }

    public long pid() {
        return pid;
    }

    public int status() {
        return status;
    }

    public String stdout() {
        return stdout;
    }

    public String stderr() {
        return stderr;
    }

    public Path folder() {
        return folder;
    }

    /** A file in its working folder. */
    public Path file(String name) {
        return folder.resolve(name);
    }

    public Result succeeded() {
        return exitedWith(0);
    }

    public Result exitedWith(int expected) {
        if (status != expected) {
            throw new AssertionError("expected status " + expected + "\n" + this);
        }
        return this;
    }

    Result withoutJniComplaints() {
        if (JNI_COMPLAINT.matcher(stdout + stderr).find()) {
            throw new AssertionError("-Xcheck:jni complained\n" + this);
        }
        return this;
    }

    /** The number on the last line of stdout that reads {@code <name> <number>}. */
    public double figure(String name) {
        return stdout.lines()
                .filter(line -> line.startsWith(name + " "))
                .reduce((earlier, later) -> later)
                .map(line -> Double.parseDouble(line.substring(name.length())))
                .orElseThrow(() -> new AssertionError("no line starts with " + name + "\n" + this));
    }

    /** A workload's {@code TRUTH <method> <bytes> [<objects>]} lines, by method. There is at least one. */
    public Map<String, Truth> truths() {
        Map<String, Truth> truths = new LinkedHashMap<>();
        stdout.lines().filter(line -> line.startsWith("TRUTH ")).map(line -> line.split(" ")).forEach(fields -> truths
                .put(fields[1], new Truth(Long.parseLong(fields[2]), fields.length > 3 ? Long.parseLong(fields[3]) : 0)));
        if (truths.isEmpty()) {
            throw new AssertionError("no TRUTH line\n" + this);
        }
        return truths;
    }

    @Override
    public String toString() {
        String command = words.stream().map(word -> word.length() > 400 ? "…" : word).collect(Collectors.joining(" "));
        return String.format("%s%nin %s, status %d%n--- stdout%n%s%n--- stderr%n%s",
                command, folder, status, tail(stdout), tail(stderr));
    }

    private static String tail(String text) {
        return text.substring(Math.max(0, text.length() - CHARACTERS_SHOWN));
    }

    /** What a workload knows that it did. */
    public static final class Truth {
        public final long bytes;
        public final long objects;

        Truth(long bytes, long objects) {
            this.bytes = bytes;
            this.objects = objects;
        }
    }
}
