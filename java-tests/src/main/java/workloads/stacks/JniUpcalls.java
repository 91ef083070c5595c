package workloads.stacks;

/** Allocates under alternating Java and C frames, and in C. The property {@code upcalls} is the built {@code upcalls.c}. */
final class JniUpcalls implements Hazard {
    static {
        System.load(System.getProperty("upcalls"));
    }

    @Override
    public void run(int round) {
        for (int call = 0; call < CALLS / 4; call++) {
            down(call % 3);
        }
        onAttachedThread(CALLS / 8);
    }

    /** Allocates an array and calls {@link #up}. */
    private static native void down(int depth);

    /** Calls {@link #up} so many times from a thread that C code starts. */
    private static native void onAttachedThread(int calls);

    private static void up(int depth) {
        Hazards.allocate();
        if (depth > 0) {
            down(depth - 1);
        }
    }
}
