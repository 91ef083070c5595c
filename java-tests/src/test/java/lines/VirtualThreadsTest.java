package lines;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Collector;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A virtual thread that is resumed gets its frames back from the heap only as it returns to them. */
class VirtualThreadsTest {
    private static final int THREADS = Build.LONG ? 1000 : 50;
    private static final int BYTES = 64 << 10;
    private static final List<Object> KEPT = Collections.synchronizedList(new ArrayList<>());

    static Stream<Arguments> jvms() {
        Jdk.atLeast(21);
        return Jdk.all().stream().filter(jdk -> jdk.feature() >= 21).flatMap(jdk ->
                (Build.LONG ? Collector.in(jdk) : List.of(Collector.G1)).stream().map(collector -> Arguments.of(jdk, collector)));
    }

    @ParameterizedTest
    @MethodSource("jvms")
    void aNativeAllocationAfterAParkHasAllItsFrames(Jdk jdk, Collector collector) {
        // Collections keep coming, so that the hooks meet safepoints and the frames move.
        Result run = Jvm.on(jdk).collector(collector).checkJni(false).agent("native=detail,native-interval=2k,file=p.pb.gz")
                .scenario(VirtualThreadsTest.class, "serve", THREADS).run().succeeded();
        Report report = Heapmon.report("top", run.file("p.pb.gz"), "--view", "native");
        for (String method : List.of("allocateMemory0", "map0", "Deflater.init")) {
            assertThat(report.under(method).stream().filter(site -> site.isUnder("allocate") && !isTheJvmsOwn(site)))
                    .as(method).isNotEmpty().allMatch(site -> site.isUnder("handle") && !site.frames.contains("[truncated]"));
        }
        assertThat(report.bytesUnder("handle")).isGreaterThan(THREADS * 2L * BYTES);
    }

    /** As it links the method, or at a safepoint. Unsafe itself has at most three frames in libjvm. */
    private static boolean isTheJvmsOwn(Report.Site site) {
        return site.toString().contains("Runtime::") || site.frames.stream().filter(frame -> frame.contains("libjvm.so")).count() > 3;
    }

    static void serve(String count) throws Exception {
        ExecutorService threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
            file.setLength(BYTES);
            Callable<Object> request = () -> handle(file.getChannel());
            for (int batch = 0; batch < Integer.parseInt(count) / 10; batch++) {
                List<Future<Object>> done = Stream.generate(() -> threads.submit(request)).limit(10).collect(Collectors.toList());
                done.get(0).get();
                System.gc();
                for (Future<Object> other : done) {
                    other.get();
                }
            }
        }
    }

    private static Object handle(FileChannel file) throws InterruptedException, IOException {
        return descend(20, file);
    }

    private static Object descend(int depth, FileChannel file) throws InterruptedException, IOException {
        return depth == 0 ? allocate(file) : descend(depth - 1, file);
    }

    private static Object allocate(FileChannel file) throws InterruptedException, IOException {
        Thread.sleep(1);
        return KEPT.add(List.of(ByteBuffer.allocateDirect(BYTES), file.map(FileChannel.MapMode.READ_ONLY, 0, BYTES), new Deflater()));
    }
}
