package stress;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import harness.Build;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import workloads.stress.Endless;

/** Under endless new stacks and classes, the agent's memory and its JNI references level off. */
class EndlessTest {
    @RegisterExtension
    static final Counts COUNTS = new Counts();

    /** The stores must be full after the first third, and in the short form that takes six steps. */
    private static final int STEPS = Build.LONG ? 30 : 18;
    private static final int STEP_MILLIS = Build.LONG ? 60_000 : 0;
    private static final int CLASSES_PER_STEP = Build.LONG ? 3000 : 300;
    private static final long MIB = 1 << 20;
    private static final long CAP_BYTES = (Build.LONG ? 64 : 8) * MIB;
    private static final List<Collector> COLLECTORS =
            List.of(Collector.G1, Collector.PARALLEL, Collector.SERIAL, Collector.ZGC);

    @Test
    void memoryAndReferencesLevelOff() throws IOException {
        List<Pair> pairs = new ArrayList<>();
        try {
            for (Jdk jdk : Setup.jdks(2)) {
                int turn = Jdk.all().indexOf(jdk);
                pairs.add(new Pair(new Setup(jdk, COLLECTORS.get(turn % COLLECTORS.size()), turn % 2 == 1)));
            }
            for (int step = 0; step < STEPS; step++) {
                pairs.forEach(Pair::beginStep);
                for (Pair pair : pairs) {
                    pair.endStep();
                }
            }
            pairs.forEach(Pair::print);
            pairs.forEach(Pair::check);
        } finally {
            pairs.forEach(Pair::close);
        }
    }

    /** The same program with and without the agent. What the first has resident beyond the second is the agent's. */
    private static final class Pair {
        private final Setup setup;
        private final Running sampled;
        private final Running plain;
        private final List<Reading> readings = new ArrayList<>();

        Pair(Setup setup) {
            this.setup = setup;
            String files = Build.LONG ? ",every=5m,keep=2" : "";
            sampled = start(setup.jvm("interval=16k,file=app.pb.gz,memory=" + CAP_BYTES + files));
            plain = start(setup.withoutAgent());
        }

        /** The heap's share and the compiler's are made the same in both. */
        private static Running start(Jvm jvm) {
            return jvm.flags("-Xms128m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1").main(Endless.class).start();
        }

        void beginStep() {
            List.of(sampled, plain).forEach(jvm -> jvm.send(CLASSES_PER_STEP + " " + STEP_MILLIS));
        }

        void endStep() throws IOException {
            List.of(sampled, plain).forEach(jvm -> jvm.awaitLine("CLASSES"));
            readings.add(read());
        }

        /** A sweep may come seconds after the collection. One that falls between two figures would set them apart. */
        private Reading read() throws IOException {
            Reading reading = new Reading(residentBytes(sampled) - residentBytes(plain), Host.stats(sampled.pid()),
                    Host.jniReferences(sampled));
            return Host.stats(sampled.pid()).get("live_samples").getAsLong() == reading.figure("live_samples") ? reading : read();
        }

        void print() {
            for (int step = 0; step < STEPS; step++) {
                Reading reading = readings.get(step);
                System.out.printf("stress: %s, step %d: %.1f MiB resident, %.1f MiB by its own count, %d global and %d weak references%n",
                        setup, step + 1, 1.0 * reading.residentBytes / MIB, 1.0 * reading.figure("memory_bytes") / MIB,
                        reading.globalReferences, reading.weakReferences);
            }
        }

        void check() {
            Host.unharmed(sampled.finish(), 0);
            Reading last = readings.get(STEPS - 1);
            assertThat(last.figure("coarsened_samples")).as("%s reached the cap", setup).isPositive();
            assertThat(last.figure("collected_samples")).as("%s lets go of dead samples", setup)
                    .isGreaterThan(last.figure("live_samples"));
            assertThat(readings).as("%s stays under the cap", setup)
                    .allMatch(reading -> reading.figure("memory_bytes") < CAP_BYTES && reading.residentBytes < CAP_BYTES);
            assertThat(lateGrowth(reading -> reading.residentBytes)).as("%s, resident bytes", setup)
                    .isLessThan(CAP_BYTES / 8);
            assertThat(lateGrowth(reading -> reading.globalReferences)).as("%s, global references", setup).isZero();
            assertThat(readings).as("%s has a weak reference for each live sample", setup)
                    .allMatch(reading -> reading.weakReferences >= reading.figure("live_samples"));
            // A reference kept for each would add four times the limit. Classes count only in the long form: in the
            // short one the agent's caches of them are still filling.
            long events = Build.LONG ? CLASSES_PER_STEP * STEPS : last.figure("samples");
            assertThat(lateGrowth(reading -> reading.weakReferences - reading.figure("live_samples")))
                    .as("%s, weak references beyond the live samples", setup).isLessThan(events / 12);
            COUNTS.add("JVMs with endless stacks and classes", 1);
            COUNTS.add("new classes in them", CLASSES_PER_STEP * STEPS);
            COUNTS.add("samples in them", last.figure("samples"));
        }

        /** From the middle third of the run to the last. A reading may fall before a sweep or in a write, so the lowest count. */
        private long lateGrowth(ToLongFunction<Reading> figure) {
            long middle = readings.subList(STEPS / 3, STEPS / 3 * 2).stream().mapToLong(figure).min().orElseThrow();
            return readings.subList(STEPS / 3 * 2, STEPS).stream().mapToLong(figure).min().orElseThrow() - middle;
        }

        void close() {
            sampled.close();
            plain.close();
        }

        /** Without the pages of libraries, which the kernel can drop. */
        private static long residentBytes(Running jvm) throws IOException {
            return Files.readAllLines(Path.of("/proc/" + jvm.pid() + "/status")).stream()
                    .filter(line -> line.startsWith("RssAnon:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10).sum();
        }
    }

    private static final class Reading {
        final long residentBytes;
        final JsonObject stats;
        final long globalReferences;
        final long weakReferences;

        Reading(long residentBytes, JsonObject stats, long[] references) {
            this.residentBytes = residentBytes;
            this.stats = stats;
            this.globalReferences = references[0];
            this.weakReferences = references[1];
        }

        long figure(String name) {
            return stats.get(name).getAsLong();
        }
    }
}
