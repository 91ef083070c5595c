package dev.heapmon;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Locale;

/** Finds the agent, and declares its functions. Structured results come as bytes, which {@link Decoder} reads. */
final class Agent {
    static final int LIVE = 0;
    static final int CACHED = 1;
    static final int GARBAGE = 2;
    static final int FREQUENT = 3;

    /** The layout of the results that this jar reads. */
    private static final int INTERFACE_VERSION = 2;

    /** Why the agent cannot be had, or null if it can. */
    private static final String PROBLEM = findProblem();

    private Agent() {}

    static boolean isAvailable() {
        return PROBLEM == null;
    }

    static void require() {
        if (PROBLEM != null) {
            throw new IllegalStateException("the heapmon agent is not available: " + PROBLEM);
        }
    }

    private static String findProblem() {
        try {
            if (!isLinked()) {
                loadCarriedLibrary();
            }
            String problem = connect(INTERFACE_VERSION);
            LabelCell.mayHaveAgent = true;
            return problem;
        } catch (IOException | LinkageError | RuntimeException e) {
            return e.getMessage() + "; start the JVM with -agentpath:/path/to/libheapmon.so";
        }
    }

    /** The JVM looks in agents for native methods, so an agent that is already loaded is found with no more ado. */
    private static boolean isLinked() {
        try {
            isEnabled();
            return true;
        } catch (UnsatisfiedLinkError e) {
            return false;
        }
    }

    @SuppressWarnings("restricted")
    private static void loadCarriedLibrary() throws IOException {
        String os = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace("mac os x", "macos").split(" ")[0];
        String platform = os + "-" + System.getProperty("os.arch").replace("amd64", "x86_64");
        String name = System.mapLibraryName("heapmon");
        try (InputStream library = Agent.class.getResourceAsStream("/META-INF/native/" + platform + "/" + name)) {
            if (library == null) {
                throw new IOException("this jar carries no library for " + platform);
            }
            // Only this user can enter a new temporary directory.
            Path folder = Files.createTempDirectory("heapmon").toAbsolutePath();
            Path file = folder.resolve(name);
            try {
                Files.copy(library, file, StandardCopyOption.REPLACE_EXISTING);
                System.load(file.toString());
            } finally {
                // Windows refuses while the library is loaded, which is no failure.
                file.toFile().delete();
                folder.toFile().delete();
            }
        }
    }

    /** Returns why this jar cannot use the agent, or null. */
    private static native String connect(int interfaceVersion);

    static native void start(byte[] options);

    static native void stop();

    static native boolean isEnabled();

    static native void setInterval(int bytes);

    static native int interval();

    static native byte[] traces(int store);

    static native byte[] stats();

    static native void sync();

    static native void dump(byte[] path) throws IOException;

    static native byte[] measure(Runnable code);

    /** Whether this box is the last object that the innermost measurement has counted. */
    static native boolean isLastBox(Object box);

    /** As the JVM knows it. A subclass may have overridden {@link Thread#getId}. */
    static native long threadId(Thread thread);

    /** Each platform thread's id, followed by the kernel's for it. Empty where that cannot be read. */
    static native long[] kernelThreadIds();

    /** Notes what other threads do during a measurement. Returns an id for {@link #endWatch}. */
    static native long watch();

    static native byte[] endWatch(long watch);

    static native long subscribe();

    /** Blocks until there are deaths to tell of. Returns null once the subscription or the JVM has ended. */
    static native byte[] awaitCollected(long subscription);

    static native void unsubscribe(long subscription);

    /** Leaves this thread's allocations out of the profile, or puts them back in. */
    static native void setMuted(boolean muted);
}
