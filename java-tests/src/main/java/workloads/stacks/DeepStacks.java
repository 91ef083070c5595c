package workloads.stacks;

/** Allocates in recursions of many depths, in exception handlers, and on a stack that is all but full. */
final class DeepStacks implements Hazard {
    @Override
    public void run(int round) {
        for (int call = 0; call < CALLS / 8; call++) {
            try {
                even(call % 100 == 0 ? 300 : call % 20);
            } catch (IllegalStateException e) {
                Hazards.allocate();
            }
        }
        overflow();
    }

    private static int even(int depth) {
        return depth == 0 ? Hazards.allocate() : odd(depth - 1) + 1;
    }

    private static int odd(int depth) {
        if (depth == 0) {
            throw new IllegalStateException();
        }
        return even(depth - 1) + 1;
    }

    private static void overflow() {
        try {
            overflow();
        } catch (StackOverflowError e) {
            for (int call = 0; call < 100; call++) {
                Hazards.allocate();
            }
        }
    }
}
