package stress;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import harness.Heapmon;
import harness.Jdk;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import workloads.stress.Obedient;

/** Looks at a JVM under stress, and at what it leaves. */
final class Host {
    private Host() {}

    /** It ended as it meant to, the agent had nothing to say, and nothing is left lying about. */
    static Result unharmed(Result run, int status) {
        run.exitedWith(status);
        assertThat(complaints(run.stderr())).as("%s", run).isEmpty();
        return tidy(run);
    }

    static Result tidy(Result run) {
        assertThat(names(run.folder())).as("%s", run).noneMatch(name -> name.matches("\\.heapmon-.*|hs_err.*"));
        assertThat(socket(run.pid())).doesNotExist();
        return run;
    }

    static Path socket(long pid) {
        return Path.of("/tmp/.heapmon-" + pid);
    }

    static List<String> complaints(String stderr) {
        return stderr.lines().filter(line -> line.startsWith("heapmon:")).collect(Collectors.toList());
    }

    /** Sorted. */
    static List<String> names(Path folder) {
        return Arrays.stream(folder.toFile().list()).sorted().collect(Collectors.toList());
    }

    /** Of a pid or a file. All of a file is read, so this fails for one that is not whole. */
    static JsonObject stats(Object source) {
        return Heapmon.json("stats", source);
    }

    static long samples(Object source) {
        return stats(source).get("samples").getAsLong();
    }

    static Report allocations(Object source) {
        return Heapmon.report("top", source, "--view", "alloc");
    }

    /** Has {@link Obedient} do each of these, and waits for it. */
    static void order(Running jvm, String... commands) {
        for (String command : commands) {
            jvm.send(command);
            jvm.awaitLine("DONE");
        }
    }

    /** Loads an agent the JDK's way, and returns what the JVM answers. */
    static String jcmdLoad(Jdk jdk, Running jvm, Path library, String options) {
        return new Program(jdk.tool("jcmd"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", jvm.pid(),
                "JVMTI.agent_load", library, '"' + options + '"').run().stdout();
    }

    /** The JVM's own count of global and of weak JNI references, from the end of a thread dump. */
    static long[] jniReferences(Running jvm) {
        jvm.signal("QUIT");
        return Arrays.stream(jvm.awaitLine("JNI global refs:").split("\\D+")).mapToLong(Long::parseLong).toArray();
    }
}
