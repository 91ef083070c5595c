package offheap;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Program;
import harness.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Java's foreign calls find malloc and free with dlsym, and use no import. */
class ForeignCallTest {
    /** As source, since the tests are compiled for Java 11. */
    private static final String SOURCE = String.join("\n",
            "import static java.lang.foreign.ValueLayout.JAVA_LONG;",
            "import java.lang.foreign.*;",
            "class Foreign {",
            "    static long call(String name, long argument) throws Throwable {",
            "        Linker linker = Linker.nativeLinker();",
            "        MemorySegment function = linker.defaultLookup().find(name).orElseThrow();",
            "        return (long) linker.downcallHandle(function, FunctionDescriptor.of(JAVA_LONG, JAVA_LONG)).invokeExact(argument);",
            "    }",
            "    static void leak() throws Throwable { call(\"malloc\", 64 << 20); }",
            "    static void release() throws Throwable { call(\"free\", call(\"malloc\", 64 << 20)); }",
            "    public static void main(String[] args) throws Throwable { leak(); release(); }",
            "}");

    @Test
    void theirBlocksAreTrackedAtTheirJavaLines() throws IOException {
        Path folder = Build.newFolder();
        Path source = Files.writeString(folder.resolve("Foreign.java"), SOURCE);
        String agent = "-agentpath:" + Build.AGENT + "=native=detail,file=p.pb.gz";
        new Program(Jdk.atLeast(22).tool("java"), "-Xcheck:jni", "--enable-native-access=ALL-UNNAMED", agent, source)
                .in(folder).run().succeeded();

        Path profile = folder.resolve("p.pb.gz");
        assertThat(new NativeReport(profile).figure("Foreign calls", "malloc_bytes")).isEqualTo(64 << 20);
        assertThat(Heapmon.report("top", profile, "--view", "native").under("leak").get(0).bytes).isEqualTo(64 << 20);
        Report allocated = Heapmon.report("top", profile, "--view", "native-alloc");
        assertThat(allocated.under("release").get(0).bytes).isEqualTo(64 << 20);
    }
}
