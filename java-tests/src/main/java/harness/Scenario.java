package harness;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;

/** The main class behind {@link Jvm#scenario}. */
public final class Scenario {
    private Scenario() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        Object[] arguments = Arrays.copyOfRange(args, 2, args.length, Object[].class);
        Class<?>[] types = new Class<?>[arguments.length];
        Arrays.fill(types, String.class);
        Method method = Class.forName(args[0]).getDeclaredMethod(args[1], types);
        method.setAccessible(true);
        try {
            method.invoke(null, arguments);
        } catch (InvocationTargetException e) {
            e.getCause().printStackTrace();
            System.exit(1);
        }
    }
}
