package workloads.stacks;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;

/** Allocates in an upcall of the foreign function API, from JDK 21. It uses reflection, since it is built for 11. */
final class ForeignUpcalls implements Hazard {
    private final MethodHandle outAndBack;

    ForeignUpcalls() throws ReflectiveOperationException {
        Class<?> linkerType = type("Linker");
        Class<?> descriptorType = type("FunctionDescriptor");
        Object linker = linkerType.getMethod("nativeLinker").invoke(null);
        Object noLayouts = Array.newInstance(type("MemoryLayout"), 0);
        Object noOptions = Array.newInstance(type("Linker$Option"), 0);
        Object descriptor = descriptorType.getMethod("ofVoid", noLayouts.getClass()).invoke(null, noLayouts);
        MethodHandle target = MethodHandles.lookup().findStatic(ForeignUpcalls.class, "up", MethodType.methodType(void.class));
        Object stub = linkerType.getMethod("upcallStub", MethodHandle.class, descriptorType, type("Arena"), noOptions.getClass())
                .invoke(linker, target, descriptor, type("Arena").getMethod("global").invoke(null), noOptions);
        outAndBack = (MethodHandle) linkerType
                .getMethod("downcallHandle", type("MemorySegment"), descriptorType, noOptions.getClass())
                .invoke(linker, stub, descriptor, noOptions);
    }

    @Override
    public void run(int round) {
        try {
            for (int call = 0; call < CALLS; call++) {
                outAndBack.invokeExact();
            }
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    private static void up() {
        Hazards.allocate();
    }

    private static Class<?> type(String name) throws ClassNotFoundException {
        return Class.forName("java.lang.foreign." + name);
    }
}
