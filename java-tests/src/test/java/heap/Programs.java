package heap;

import harness.Build;
import harness.Jdk;
import harness.Jvm;
import harness.Needs;
import harness.Program;
import harness.Running;
import java.nio.file.Path;
import java.util.List;

/** Starts the programs whose heaps are looked at. */
final class Programs {
    private static Path knownHeap;

    private Programs() {}

    /** The agent needs Java 11, so JDK 8 is not among the tests' JDKs. */
    static Path jdk8() {
        String home = System.getenv("HEAPMON_TEST_JDK8");
        Needs.that(home != null, "a JDK 8 in HEAPMON_TEST_JDK8");
        return Path.of(home);
    }

    /** The folder with the classes of {@code KnownHeap}. */
    static synchronized Path knownHeapClasses() {
        if (knownHeap == null) {
            Path source = Path.of("src/test/resources/KnownHeap.java").toAbsolutePath();
            knownHeap = Build.newFolder();
            new Program(Jdk.all().get(0).tool("javac"), "--release", 8, "-d", knownHeap, source).run().succeeded();
        }
        return knownHeap;
    }

    static Running knownHeap(Path home, String... flags) {
        List<String> usual = List.of("-Xms200m", "-Xmx200m", "-XX:TieredStopAtLevel=1", "-XX:+UnlockExperimentalVMOptions");
        return ready(new Program(home.resolve("bin/java"), usual, List.of(flags), "-cp", knownHeapClasses(), "KnownHeap"));
    }

    static Running scenario(Jvm jvm, Class<?> holder, String method, Object... arguments) {
        return ready(jvm.flags("-XX:TieredStopAtLevel=1").scenario(holder, method, arguments));
    }

    static Running ready(Program program) {
        Running running = program.start();
        running.awaitLine("READY");
        return running;
    }
}
