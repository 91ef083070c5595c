package benchmark;

import harness.AsyncProfiler;
import harness.Build;
import harness.Collector;
import harness.Jdk;
import harness.Jvm;
import harness.Report;
import harness.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import workloads.H2;
import workloads.Javac;
import workloads.KnownSites;
import workloads.LiveSet;
import workloads.ShortThreads;

/** Each profiler's error against workloads with known answers, in one run each. */
final class AccuracySection implements Section {
    @Override
    public void run() throws IOException {
        allocated();
        live();
        shortThreads();
        realPrograms();
    }

    private static void allocated() throws IOException {
        try (Table table = new Table("Error in allocated bytes by object size: `-Xmx1g`, interval 512k. heapmon runs "
                + "`KnownSites 8192` and the others `KnownSites 2048`, where one standard deviation is up to 0.8% and 1.6%.",
                "JDK", "Collector", "Profiler", "32 B", "1 KiB", "16 KiB", "128 KiB", "512 KiB", "2 MiB")) {
            for (Jdk jdk : Jdk.all()) {
                for (Collector collector : List.of(Collector.G1, Collector.PARALLEL, Collector.ZGC)) {
                    for (Profiler profiler : Profiler.values()) {
                        if (profiler.runsOn(jdk) && collector.isIn(jdk) && (profiler == Profiler.HEAPMON || collector == Collector.G1)) {
                            Result run = Jvm.unchecked(jdk).collector(collector).flags("-Xmx1g", profiler.allocationFlag())
                                    .main(KnownSites.class, profiler == Profiler.HEAPMON ? 8192 : 2048).run().succeeded();
                            // Before JDK 15 ZGC has no compressed class pointers, so each array is larger than the workload says.
                            int extraBytes = collector == Collector.ZGC && jdk.feature() < 15 ? 8 : 0;
                            table.row(errors(run, profiler, extraBytes, List.of(jdk.feature(), collector, profiler.title)));
                        }
                    }
                }
            }
        }
    }

    private static void live() throws IOException {
        try (Table table = new Table("Error in live bytes: `LiveSet 2048`, G1, interval 128k. Noise is up to 1.6%. "
                + "JFR gives no live bytes.", "JDK", "Profiler", "keepEarly", "keepLarge", "keepLate", "discard")) {
            for (Jdk jdk : Jdk.all()) {
                Result run = liveSet(Jvm.unchecked(jdk).agent("interval=128k,file=p.collapsed"));
                table.row(errors(run, Profiler.HEAPMON, 0, List.of(jdk.feature(), Profiler.HEAPMON.title)));
            }
            Result run = liveSet(Jvm.unchecked(Jdk.newest()).flags(AsyncProfiler.flag("start,alloc=128k,live,total,file=p.collapsed")));
            table.row(errors(run, Profiler.ASYNC, 0, List.of(Jdk.newest().feature(), Profiler.ASYNC.title)));
        }
    }

    private static Result liveSet(Jvm jvm) {
        return jvm.collector(Collector.G1).flags("-Xmx3g").main(LiveSet.class, 2048).run().succeeded();
    }

    private static void shortThreads() throws IOException {
        try (Table table = new Table("Error in allocated bytes: `ShortThreads 10000 128 2`, interval 512k. Noise is 2%.",
                "JDK", "Profiler", "opening", "closing")) {
            for (Jdk jdk : Jdk.all()) {
                for (Profiler profiler : List.of(Profiler.HEAPMON, Profiler.ASYNC)) {
                    Result run = Jvm.unchecked(jdk).flags("-Xmx128m", profiler.allocationFlag())
                            .main(ShortThreads.class, 10_000, 128, 2).run().succeeded();
                    table.row(errors(run, profiler, 0, List.of(jdk.feature(), profiler.title)));
                }
            }
        }
    }

    private static void realPrograms() {
        try (Table table = new Table("heapmon's total against `ThreadMXBean`'s exact count, interval 64k, with its 95% margin.",
                "JDK", "`Javac 1`", "`H2 20000`")) {
            for (Jdk jdk : Jdk.all()) {
                table.row(jdk.feature(), totalError(jdk, Javac.class, 1), totalError(jdk, H2.class, 20_000));
            }
        }
    }

    private static String totalError(Jdk jdk, Class<?> main, int work) {
        Result run = Jvm.unchecked(jdk).flags("-XX:TieredStopAtLevel=1").agent("interval=64k,view=alloc,file=p.json")
                .main(main, work).run().succeeded();
        Report report = Report.read(run.file("p.json"));
        double high = report.json.getAsJsonObject("total").get("bytes_high").getAsDouble();
        return error(report.totalBytes(), (long) run.figure("ALLOCATED_BYTES"))
                + String.format(Locale.ROOT, " ± %.1f%%", 100 * (high / report.totalBytes() - 1));
    }

    private static Object[] errors(Result run, Profiler profiler, int extraBytesEach, List<Object> labels) throws IOException {
        ToLongFunction<String> bytesAt = profiler == Profiler.JFR ? recorded(run) : collapsed(run);
        List<Object> cells = new ArrayList<>(labels);
        run.truths().forEach((site, truth) ->
                cells.add(error(bytesAt.applyAsLong(site), truth.bytes + extraBytesEach * truth.objects)));
        return cells.toArray();
    }

    private static String error(long bytes, long truth) {
        return truth == 0 ? bytes + " B" : String.format(Locale.ROOT, "%+.1f%%", 100.0 * (bytes - truth) / truth);
    }

    private static ToLongFunction<String> collapsed(Result run) throws IOException {
        List<String> lines = Files.readAllLines(run.file("p.collapsed"));
        return site -> lines.stream().filter(line -> line.contains("." + site + ";byte[]"))
                .mapToLong(line -> Long.parseLong(line.substring(line.lastIndexOf(' ') + 1))).sum();
    }

    private static ToLongFunction<String> recorded(Result run) throws IOException {
        Map<String, Long> bytes = RecordingFile.readAllEvents(run.file("p.jfr")).stream()
                .filter(event -> event.getEventType().getName().equals("jdk.ObjectAllocationSample") && event.getStackTrace() != null)
                .collect(Collectors.groupingBy(AccuracySection::innermostMethod, Collectors.summingLong(event -> event.getLong("weight"))));
        return site -> bytes.getOrDefault(site, 0L);
    }

    private static String innermostMethod(RecordedEvent event) {
        return event.getStackTrace().getFrames().get(0).getMethod().getName();
    }

    private enum Profiler {
        HEAPMON("heapmon"),
        ASYNC("async-profiler"),
        JFR("JFR, profile settings");

        final String title;

        Profiler(String title) {
            this.title = title;
        }

        /** JFR has had weighted samples since JDK 16. */
        boolean runsOn(Jdk jdk) {
            return this != JFR || jdk.feature() >= 16;
        }

        String allocationFlag() {
            switch (this) {
                case HEAPMON: return "-agentpath:" + Build.AGENT + "=view=alloc,file=p.collapsed";
                case ASYNC: return AsyncProfiler.flag("start,alloc=512k,total,file=p.collapsed");
                default: return "-XX:StartFlightRecording=settings=profile,filename=p.jfr";
            }
        }
    }
}
