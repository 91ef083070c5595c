package harness;

import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** A JDK to test on: one of the homes in {@code HEAPMON_TEST_JDKS}, or else the one that runs the tests. */
public final class Jdk {
    private static final List<Jdk> ALL = in(homes(), false);

    private final Path home;
    private final int feature;
    private final boolean isArm64;

    private Jdk(Path home, boolean isArm64) {
        this.home = home;
        this.isArm64 = isArm64;
        // It prints, for one, "openjdk 21.0.10+7".
        this.feature = Integer.parseInt(new Program(tool("java"), "--full-version").run().stdout().split("\\D+")[1]);
    }

    private static List<Jdk> in(String homes, boolean isArm64) {
        return Arrays.stream(homes.split(File.pathSeparator))
                .map(home -> new Jdk(Path.of(home), isArm64))
                .sorted(Comparator.comparingInt(Jdk::feature))
                .collect(Collectors.toUnmodifiableList());
    }

    private static String homes() {
        return Objects.requireNonNullElse(System.getenv("HEAPMON_TEST_JDKS"), System.getProperty("java.home"));
    }

    /** Oldest first. For {@code @MethodSource("harness.Jdk#all")}. */
    public static List<Jdk> all() {
        return ALL;
    }

    /** Those that run under qemu, oldest first, or the test is skipped. */
    public static List<Jdk> arm64() {
        String homes = System.getenv("HEAPMON_TEST_ARM64_JDKS");
        Needs.that(homes != null, "HEAPMON_TEST_ARM64_JDKS, from .ci/install-arm64");
        return in(homes, true);
    }

    /** For a test in which the JDK makes no difference. */
    public static Jdk newest() {
        return ALL.get(ALL.size() - 1);
    }

    /** That version, or the test is skipped. */
    public static Jdk of(int feature) {
        Optional<Jdk> found = ALL.stream().filter(jdk -> jdk.feature == feature).findFirst();
        Needs.that(found.isPresent(), "JDK " + feature + " in HEAPMON_TEST_JDKS");
        return found.orElseThrow();
    }

    /** The newest, or the test is skipped if it is older than that. */
    public static Jdk atLeast(int feature) {
        Needs.that(newest().feature >= feature, "JDK " + feature + " or later in HEAPMON_TEST_JDKS");
        return newest();
    }

    public Path home() {
        return home;
    }

    public int feature() {
        return feature;
    }

    public boolean isArm64() {
        return isArm64;
    }

    public Path tool(String name) {
        return home.resolve("bin").resolve(name);
    }

    @Override
    public String toString() {
        return "JDK " + feature + (isArm64 ? " on arm64" : "");
    }
}
