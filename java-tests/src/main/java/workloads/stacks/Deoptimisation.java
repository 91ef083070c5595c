package workloads.stacks;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

/** Has compiled code thrown away while its frames are on the stack, and allocates on top of them. */
final class Deoptimisation implements Hazard {
    /** Compiled code takes this site's target for a constant, so a new target invalidates it. */
    private static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    private static final MethodHandle CONSTANT = SITE.dynamicInvoker();

    private int calls;

    @Override
    public void run(int round) {
        for (int call = 0; call < CALLS / 8; call++) {
            descend(6 + call % 5);
        }
    }

    private int descend(int depth) {
        // C2 removes this array, and the JVM has to allocate it in the midst of deoptimising the frame.
        long[] local = new long[32];
        local[0] = constant();
        if (depth == 0) {
            local[1] = bottom();
        } else if (depth % 3 == 0) {
            local[1] = descend(depth - 1);
        } else {
            local[2] = descend(depth - 1);
        }
        return (int) (local[0] + local[1] + local[2]);
    }

    private int bottom() {
        boolean invalidates = ++calls % (CALLS / 16) == 0;
        if (invalidates) {
            SITE.setTarget(MethodHandles.constant(int.class, calls));
        }
        for (int count = invalidates ? CALLS / 4 : 4; count > 0; count--) {
            Hazards.allocate();
        }
        return calls;
    }

    private static int constant() {
        try {
            return (int) CONSTANT.invokeExact();
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
