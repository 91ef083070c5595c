package workloads.stacks;

import java.io.IOException;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;

/** Redefines a class while one of its methods runs. The JVM needs this class as a {@code -javaagent}. */
public final class Redefinition implements Hazard {
    private static Instrumentation instrumentation;

    private final VersionOne subject = new VersionOne();

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Gives {@link VersionOne} the code of the class with this plain name. */
    public static void become(String version) {
        try {
            instrumentation.redefineClasses(new ClassDefinition(VersionOne.class, ClassFiles.renamed(version, "VersionOne")));
        } catch (IOException | ClassNotFoundException | UnmodifiableClassException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public void run(int round) {
        for (int call = 0; call < CALLS / 4; call++) {
            Hazards.keep(subject.apply(Hazards::allocate));
        }
        subject.apply(() -> {
            become(round % 2 == 0 ? "VersionTwo" : "VersionOne");
            for (int call = 0; call < CALLS / 2; call++) {
                Hazards.allocate();
            }
        });
    }
}
