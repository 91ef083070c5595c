package dev.heapmon.junit;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Tells a test's code from what runs it. */
final class Frames {
    private static final Pattern FRAMEWORK = Pattern.compile("(java|javax|jdk|sun|com\\.sun|dev\\.heapmon|org\\.junit"
            + "|org\\.apache\\.maven\\.surefire|(worker\\.)?org\\.gradle|com\\.intellij\\.(rt|junit\\d*))\\..*");

    private Frames() {}

    /** The innermost frame that is not the JDK's or a framework's. */
    static Optional<StackTraceElement> line(List<StackTraceElement> stack) {
        // Further out are only the callers of the test, whoever they are.
        return stack.stream()
                .takeWhile(frame -> !frame.getClassName().startsWith("dev.heapmon.junit."))
                .filter(frame -> !FRAMEWORK.matcher(frame.getClassName()).matches())
                .findFirst();
    }

    static boolean isOnlyFramework(List<StackTraceElement> stack) {
        return line(stack).isEmpty();
    }
}
