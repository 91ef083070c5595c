package limits;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.LockSupport;

/** What the programs of these tests make. */
final class Things {
    static final byte[] PLUGIN = bytesOf(Plugin.class);

    private Things() {}

    /** A thread that lives until it is interrupted. */
    static Thread sleeper(String name, long stackBytes) {
        Thread thread = new Thread(null, () -> {
            while (!Thread.interrupted()) {
                LockSupport.park();
            }
        }, name, stackBytes);
        thread.setDaemon(true);
        return thread;
    }

    /** {@code Unsafe.allocateMemory}, which the compiler would warn of. */
    static Object allocateMemory(long bytes) throws ReflectiveOperationException {
        Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Method allocate = instance.getType().getMethod("allocateMemory", long.class);
        return allocate.invoke(instance.get(null), bytes);
    }

    private static byte[] bytesOf(Class<?> type) {
        try (InputStream in = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static final class PluginLoader extends ClassLoader {
        Class<?> define() {
            return defineClass(null, PLUGIN, 0, PLUGIN.length);
        }
    }

    static final class Plugin {
        private final StringBuilder log = new StringBuilder();

        ByteBuffer render(int count) {
            for (int index = 0; index < count; index++) {
                log.append(Integer.toHexString(index));
            }
            return ByteBuffer.wrap(log.toString().getBytes(java.nio.charset.StandardCharsets.UTF_8));
        }
    }
}
