package benchmark;

import java.util.Arrays;
import java.util.stream.Collectors;

/** A Markdown table that is printed as its rows are measured. */
final class Table implements AutoCloseable {
    Table(String caption, Object... headings) {
        System.out.println(caption + "\n");
        row(headings);
        System.out.println("|---".repeat(headings.length) + "|");
    }

    void row(Object... cells) {
        System.out.println(Arrays.stream(cells).map(String::valueOf).collect(Collectors.joining(" | ", "| ", " |")));
    }

    @Override
    public void close() {
        System.out.println();
    }
}
