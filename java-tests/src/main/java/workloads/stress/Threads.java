package workloads.stress;

import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.LongAdder;

/** Runs many short threads, each with a name of its own. Usage: {@code Threads <virtual|platform> <count>}. */
public final class Threads {
    private static final LongAdder FINISHED = new LongAdder();

    private Threads() {}

    public static void main(String[] args) throws ReflectiveOperationException, InterruptedException {
        boolean virtual = args[0].equals("virtual");
        ThreadFactory factory = virtual ? virtualFactory() : Executors.defaultThreadFactory();
        int atOnce = virtual ? 10_000 : 32;
        int bytes = virtual ? 100 : 16 << 10;
        Semaphore room = new Semaphore(atOnce);
        for (int number = Integer.parseInt(args[1]); number > 0; number--) {
            room.acquire();
            Thread thread = factory.newThread(() -> live(bytes, room));
            thread.setName(Integer.toString(number));
            thread.start();
        }
        room.acquire(atOnce);
        Load.print("THREADS", FINISHED.sum());
    }

    private static void live(int bytes, Semaphore room) {
        Load.sink = new byte[bytes];
        Thread.yield();
        Load.sink = new byte[bytes];
        FINISHED.increment();
        room.release();
    }

    private static ThreadFactory virtualFactory() throws ReflectiveOperationException {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }
}
