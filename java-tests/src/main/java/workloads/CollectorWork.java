package workloads;

import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryUsage;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import javax.management.Notification;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

/**
 * Runs another workload, and prints what the collector did: {@code YOUNG}, {@code OLD}, {@code PAUSE_MILLIS},
 * {@code PROMOTED_MIB} and the {@link Totals}. Usage: {@code CollectorWork <class> <its arguments>}.
 */
public final class CollectorWork {
    private static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();
    private static final LongAdder PROMOTED_BYTES = new LongAdder();

    private CollectorWork() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        COLLECTORS.forEach(it -> ((NotificationEmitter) it).addNotificationListener((news, key) -> count(news), null, null));
        Class.forName(args[0]).getMethod("main", String[].class).invoke(null, (Object) Arrays.copyOfRange(args, 1, args.length));
        System.out.println("YOUNG " + sum(name -> isCollection(name) && isYoung(name), GarbageCollectorMXBean::getCollectionCount));
        System.out.println("OLD " + sum(name -> isCollection(name) && !isYoung(name), GarbageCollectorMXBean::getCollectionCount));
        System.out.println("PAUSE_MILLIS " + sum(name -> !name.contains("Cycles"), GarbageCollectorMXBean::getCollectionTime));
        System.out.println("PROMOTED_MIB " + (PROMOTED_BYTES.sum() >> 20));
        Totals.print();
    }

    /** What a young collection adds to the old generation. G1's freeing of humongous arrays can hide some. */
    private static void count(Notification news) {
        GarbageCollectionNotificationInfo collection = GarbageCollectionNotificationInfo.from((CompositeData) news.getUserData());
        if (isCollection(collection.getGcName()) && isYoung(collection.getGcName())) {
            long growth = oldBytes(collection.getGcInfo().getMemoryUsageAfterGc()) - oldBytes(collection.getGcInfo().getMemoryUsageBeforeGc());
            PROMOTED_BYTES.add(Math.max(0, growth));
        }
    }

    private static long oldBytes(Map<String, MemoryUsage> pools) {
        return pools.keySet().stream().filter(pool -> pool.matches(".*(Old|Tenured).*")).mapToLong(pool -> pools.get(pool).getUsed()).sum();
    }

    /** The concurrent collectors also list their pauses. */
    private static boolean isCollection(String name) {
        return !name.matches(".*Pauses|G1 Concurrent GC");
    }

    private static boolean isYoung(String name) {
        return name.matches(".*(Young|Minor|Scavenge|Copy).*");
    }

    private static long sum(Predicate<String> byName, ToLongFunction<GarbageCollectorMXBean> figure) {
        return COLLECTORS.stream().filter(collector -> byName.test(collector.getName())).mapToLong(figure).sum();
    }
}
