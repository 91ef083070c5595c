package command;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The recipes of docs/fleet.md, so that the tests run what users copy. */
final class Recipes {
    private Recipes() {}

    /** The first block of YAML that has this text. */
    static String with(String text) {
        try {
            return Pattern.compile("(?s)```yaml\n(.*?)```").matcher(Files.readString(Path.of("../docs/fleet.md"))).results()
                    .map(block -> block.group(1)).filter(block -> block.contains(text)).findFirst().orElseThrow();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The items of a list such as {@code key: [a, "b"]}. */
    static List<String> list(String key, String yaml) {
        return List.of(ServeTest.group(key + ": \\[(.*)]", yaml).replace("\"", "").split(", "));
    }
}
