package stacks;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import org.junit.jupiter.api.Test;
import workloads.Churn;

/** The {@code stacks} option, and what the stats say of it. */
class ModesTest {
    private static final String WRONG_WALKS = "HEAPMON_WRONG_WALKS";

    @Test
    void autoWalksAndComparesAFew() {
        StackStats stats = StackStats.assertAllAgree(churn("auto", false), 16);
        assertThat(stats.verified).isLessThan(stats.walked / 20);
    }

    @Test
    void jvmtiNeverWalks() {
        Result run = churn("jvmti", true);
        StackStats stats = StackStats.of(run);
        assertThat(stats.path).isEqualTo("jvmti");
        assertThat(stats.reason).isEqualTo("stacks=jvmti was given");
        assertThat(stats.walked).isZero();
        assertStacksAreRight(run);
    }

    @Test
    void autoGivesUpTheWalkerAtItsFirstMistake() {
        Result run = churn("auto", true);
        StackStats stats = StackStats.of(run);
        assertThat(stats.path).isEqualTo("jvmti");
        assertThat(stats.reason).contains("the walker saw [truncated]");
        assertThat(stats.mismatches).isPositive().isEqualTo(stats.walked).isLessThan(4);
        assertThat(run.stderr().lines()).singleElement().asString().startsWith("heapmon: ").contains("JVMTI");
        assertStacksAreRight(run);
    }

    @Test
    void verifyCountsEachMistakeAndKeepsTheJvmsStack() {
        Result run = churn("verify", true);
        StackStats stats = StackStats.of(run);
        assertThat(stats.mismatches).isEqualTo(stats.walked).isGreaterThan(1000);
        assertThat(run.stderr().lines()).hasSize(1);
        assertStacksAreRight(run);
    }

    private static Result churn(String mode, boolean walksWrongly) {
        Jvm jvm = Jvm.on(Jdk.newest());
        String options = "interval=64k,view=alloc,stacks=" + mode + "," + StackStats.FILE;
        return (walksWrongly ? jvm.faultyAgent(options) : jvm.agent(options))
                .main(Churn.class, 5, 180, 1).env(WRONG_WALKS, walksWrongly).run().succeeded();
    }

    private static void assertStacksAreRight(Result run) {
        Report report = Report.read(run.file("stats.json"));
        assertThat(report.bytesUnder("allocate")).isGreaterThan(report.totalBytes() / 10 * 9);
        assertThat(report.sites).noneMatch(site -> site.frames.contains("[truncated]"));
    }
}
