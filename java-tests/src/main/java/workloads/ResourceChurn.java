package workloads;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.List;

/** Does each of {@link #STEPS} as fast as it can, and prints {@code <step> <nanoseconds>} of its fastest batch. */
public final class ResourceChurn {
    public static final List<String> STEPS = List.of("exception", "malloc", "buffer", "thread", "class");

    private static final int BATCHES = 60;
    private static final MethodHandle ALLOCATE = unsafe("allocateMemory", long.class);
    private static final MethodHandle FREE = unsafe("freeMemory", void.class);

    private static Object sink;

    private ResourceChurn() {}

    public static void main(String[] args) throws Throwable {
        byte[] classFile = classFile();
        time("exception", 2000, () -> sink = new IllegalStateException());
        time("malloc", 20_000, () -> {
            FREE.invokeExact((long) ALLOCATE.invokeExact(64L));
        });
        time("buffer", 2000, () -> sink = ByteBuffer.allocateDirect(1024));
        time("thread", 10, () -> {
            Thread thread = new Thread();
            thread.start();
            thread.join();
        });
        time("class", 50, () -> sink = new OneClassLoader().define(classFile));
    }

    private static void time(String name, int times, Step step) throws Throwable {
        long fastest = Long.MAX_VALUE;
        for (int batch = 0; batch < BATCHES; batch++) {
            long start = System.nanoTime();
            for (int time = 0; time < times; time++) {
                step.run();
            }
            fastest = Math.min(fastest, System.nanoTime() - start);
        }
        System.out.println(name + " " + (double) fastest / times);
    }

    private static byte[] classFile() throws IOException {
        try (InputStream in = Churn.class.getResourceAsStream("Churn.class")) {
            return in.readAllBytes();
        }
    }

    private static MethodHandle unsafe(String method, Class<?> result) {
        try {
            Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            MethodType type = MethodType.methodType(result, long.class);
            return MethodHandles.lookup().findVirtual(instance.getType(), method, type).bindTo(instance.get(null));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private interface Step {
        void run() throws Throwable;
    }

    private static final class OneClassLoader extends ClassLoader {
        Class<?> define(byte[] classFile) {
            return defineClass(null, classFile, 0, classFile.length);
        }
    }
}
