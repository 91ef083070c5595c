package workloads.stacks;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.stream.IntStream;

/** Allocates under method handles, reflection, a proxy, lambdas and a string concatenation. */
final class IndirectCalls implements Hazard {
    private static final MethodHandle CONSTANT = findTarget();

    private final MethodHandle variable = MethodHandles.insertArguments(MethodHandles.filterReturnValue(CONSTANT, CONSTANT), 0, 1);
    private final Method reflected = IndirectCalls.class.getDeclaredMethod("target", int.class);
    private final Runnable proxy = (Runnable) Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {Runnable.class}, (self, method, arguments) -> target(0));

    IndirectCalls() throws NoSuchMethodException {}

    @Override
    public void run(int round) {
        try {
            for (int call = 0; call < CALLS / 8; call++) {
                callEachWay(call);
            }
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    private void callEachWay(int call) throws Throwable {
        int sum = (int) CONSTANT.invokeExact(call) + (int) variable.invokeExact() + (int) reflected.invoke(null, call);
        proxy.run();
        Hazards.keep(CONSTANT.invoke((Object) sum) + " of " + IntStream.of(call).map(IndirectCalls::target).sum());
    }

    static synchronized int target(int value) {
        return value + Hazards.allocate();
    }

    private static MethodHandle findTarget() {
        try {
            return MethodHandles.lookup().findStatic(IndirectCalls.class, "target", MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }
}
