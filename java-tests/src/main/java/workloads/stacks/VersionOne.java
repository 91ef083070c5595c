package workloads.stacks;

import java.util.function.Function;

/** A class to load under other names, and to redefine as {@link VersionTwo}. */
public final class VersionOne implements Function<Runnable, Object> {
    @Override
    public Object apply(Runnable meanwhile) {
        meanwhile.run();
        return make();
    }

    private static Object make() {
        return new byte[240];
    }
}
