package workloads;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;

/**
 * Calls malloc and free through the JVM as fast as it can: the worst case for a native memory tracker.
 *
 * <p>Usage: {@code NativeChurn <pairs per round>}. Prints the steady-state cost as {@code NS_PER_PAIR <best round>}.
 */
public final class NativeChurn {
    private static final int ROUNDS = 9;
    private static final MethodHandle ALLOCATE = unsafeMethod("allocateMemory");
    private static final MethodHandle FREE = unsafeMethod("freeMemory");

    public static void main(String[] args) throws Throwable {
        int pairs = Integer.parseInt(args[0]);
        long[] blocks = new long[4096];
        long best = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < pairs; i++) {
                int slot = i & (blocks.length - 1);
                FREE.invokeExact(blocks[slot]);
                blocks[slot] = (long) ALLOCATE.invokeExact(16L + (i * 31 & 255));
            }
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.printf(java.util.Locale.ROOT, "NS_PER_PAIR %.1f%n", (double) best / pairs);
    }

    /** Naming sun.misc.Unsafe draws a warning that cannot be suppressed. A constant handle compiles to a plain call. */
    private static MethodHandle unsafeMethod(String name) {
        try {
            Class<?> unsafe = Class.forName("sun.misc.Unsafe");
            Field instance = unsafe.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            return MethodHandles.lookup().unreflect(unsafe.getMethod(name, long.class)).bindTo(instance.get(null));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
