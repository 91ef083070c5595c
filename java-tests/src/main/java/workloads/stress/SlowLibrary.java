package workloads.stress;

import java.io.File;
import java.io.IOException;
import java.lang.ref.WeakReference;

/** Has the JVM's first collection happen while another thread is loading {@code slow_library.c}, which waits for it. */
public final class SlowLibrary {
    private SlowLibrary() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        File loading = new File("loading");
        File collected = new File("collected");
        // Linking a native method needs the loader too, so each is called once beforehand.
        collected.createNewFile();
        collected.delete();
        loading.exists();
        Thread.sleep(1);
        WeakReference<Object> witness = new WeakReference<>(new Object());
        witness.get();
        Load.sink = new byte[2 << 20];

        new Thread(() -> System.load(args[0])).start();
        while (!loading.exists()) {
            Thread.sleep(1);
        }
        while (witness.get() != null) {
            Load.sink = new byte[1 << 10];
        }
        collected.createNewFile();
    }
}
