package workloads.stacks;

import java.util.function.Function;

/** Has the methods of {@link VersionOne} on other lines: one with other bytecodes, and one with the same. */
public final class VersionTwo implements Function<Runnable, Object> {
    private static Object make() {
        return new byte[240];
    }

    @Override
    public Object apply(Runnable meanwhile) {
        if (meanwhile != null) {
            meanwhile.run();
        }
        return make();
    }
}
