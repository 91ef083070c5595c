package leaks;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** Piles up class loaders or jobs, as its argument says, and waits. */
public final class Backlogs {
    static final List<Object> registry = new ArrayList<>();
    static final ExecutorService WORKER = Executors.newSingleThreadExecutor();
    static final Queue<Job> LIST = new LinkedList<>();

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        byte[] code;
        try (InputStream file = Backlogs.class.getResourceAsStream("Backlogs$Plugin.class")) {
            code = file.readAllBytes();
        }
        boolean loaders = args[0].equals("defined") || args[0].equals("instance");
        for (int i = 0; i < (loaders ? 200 : 100_000); i++) {
            if (loaders) {
                Class<?> plugin = new Loader().define(code);
                registry.add(args[0].equals("defined") ? plugin : plugin.getConstructor().newInstance());
            } else if (args[0].equals("executor")) {
                WORKER.execute(new Job());
            } else {
                LIST.add(new Job());
            }
        }
        System.out.println("READY");
        System.in.read();
    }

    public static final class Plugin {}

    static final class Loader extends ClassLoader {
        final byte[] ballast = new byte[64 << 10];

        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    static final class Job implements Runnable {
        final byte[] payload = new byte[100];

        @Override
        public void run() {
            LockSupport.park();
        }
    }
}
