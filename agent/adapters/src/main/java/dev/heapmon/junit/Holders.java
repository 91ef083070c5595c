package dev.heapmon.junit;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;

/** Asks the command what holds a line's objects. That takes a heap dump, which only the command can read. */
final class Holders {
    private static final String HEADING = "What holds ";

    private Holders() {}

    /** Lines, each of which begins with a line break. They say so if the holders cannot be had. */
    static String of(StackTraceElement line) {
        String command = System.getProperty("heapmon.command", "heapmon");
        String method = line.getClassName() + "." + line.getMethodName();
        // With its method as the only code of one's own, the command's row is this line even inside a library.
        List<String> words = List.of(command, "leaks", Long.toString(ProcessHandle.current().pid()), "--gc", "--roots",
                "--own", method, "--filter", line.getLineNumber() > 0 ? line.toString() : method);
        try {
            ProcessBuilder builder = new ProcessBuilder(words).redirectErrorStream(true);
            builder.environment().put("NO_COLOR", "1");
            String output = new String(builder.start().getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            return output.contains(HEADING)
                    ? indented(output.lines().dropWhile(text -> !text.startsWith(HEADING))
                            .filter(text -> text.startsWith(HEADING) || text.startsWith("  ") && !text.startsWith("  heapmon "))
                            .collect(Collectors.toList()))
                    : indented(("What holds them was not found:\n" + output).lines().collect(Collectors.toList()));
        } catch (IOException e) {
            return indented(List.of("To see what holds them, put heapmon on the PATH, or name it in -Dheapmon.command ("
                    + e.getMessage() + ")"));
        }
    }

    private static String indented(List<String> lines) {
        return lines.stream().map(line -> System.lineSeparator() + "  " + line).collect(Collectors.joining());
    }
}
