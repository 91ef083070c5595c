package dev.heapmon;

import java.util.function.Supplier;

/** For the adapters only, and no part of the API: their own work, which would be slow if each object were sampled. */
public final class Unsampled {
    private Unsampled() {}

    /**
     * Leaves what some work allocates on this thread out of the profile.
     *
     * @param <T> the type of its value
     * @param work it must not measure
     * @return its value
     */
    public static <T> T get(Supplier<T> work) {
        Agent.require();
        Agent.setMuted(true);
        try {
            return work.get();
        } finally {
            Agent.setMuted(false);
        }
    }
}
