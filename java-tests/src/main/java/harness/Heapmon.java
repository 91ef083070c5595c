package harness;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;

/** Runs the {@code heapmon} command. */
public final class Heapmon {
    private Heapmon() {}

    public static Program command(Object... arguments) {
        return new Program(Build.COMMAND, Program.flatten(arguments));
    }

    /** Its stdout. It must succeed. */
    public static String text(Object... arguments) {
        return command(arguments).run().succeeded().stdout();
    }

    /** Its output with {@code --json}. */
    public static JsonObject json(Object... arguments) {
        return JsonParser.parseString(text(Program.flatten(arguments), "--json")).getAsJsonObject();
    }

    /** The output with {@code --json} of a verb that lists sites. */
    public static Report report(Object... arguments) {
        return new Report(json(arguments));
    }
}
