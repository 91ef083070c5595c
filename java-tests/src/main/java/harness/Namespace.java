package harness;

import java.util.List;

/** Runs a program as a container would: as pid 1, with mounts that only it sees. */
public final class Namespace {
    private Namespace() {}

    /** {@code setUp} is a shell command, run in the program's working folder. */
    public static Program around(String setUp, Program program) {
        List<Object> unshare = List.of(Needs.program("unshare"), "-rmpf", "--mount-proc");
        Needs.that(new Program(unshare, "true").run().status() == 0, "namespaces of its own");
        // The agent's socket is named by its pid, so two of these JVMs may find it taken. They do without.
        return new Program(unshare, "sh", "-ec", setUp + "; exec \"$@\"", "sh", program.words());
    }
}
