package dev.heapmon;

import java.util.List;
import java.util.function.Consumer;

/** One listener, with a thread and a bounded queue of its own, so that it can hold up nothing else. */
final class Subscription implements AutoCloseable {
    private final long id = Agent.subscribe();
    private final Consumer<List<Trace>> listener;
    private volatile boolean closed;
    private boolean failureReported;

    private Subscription(Consumer<List<Trace>> listener) {
        this.listener = listener;
    }

    static Subscription open(Consumer<List<Trace>> listener) {
        Subscription subscription = new Subscription(listener);
        Thread thread = new Thread(null, subscription::deliver, "heapmon-listener-" + subscription.id, 0, false);
        thread.setDaemon(true);
        thread.start();
        return subscription;
    }

    private void deliver() {
        while (!closed) {
            try {
                List<Trace> dead = next();
                if (dead == null) {
                    return;
                }
                if (!closed) {
                    listener.accept(dead);
                }
            } catch (Throwable failure) {
                // Not left to the uncaught-exception handler, which in some programs ends the process.
                reportOnce(failure);
            }
        }
    }

    /** Were these traces sampled in their turn, each delivery would cause a larger one. */
    private List<Trace> next() {
        Agent.setMuted(true);
        try {
            byte[] encoded = Agent.awaitCollected(id);
            return encoded == null ? null : new Decoder(encoded).traces();
        } finally {
            Agent.setMuted(false);
        }
    }

    private void reportOnce(Throwable failure) {
        if (!failureReported && !(failure instanceof OutOfMemoryError)) {
            failureReported = true;
            System.err.println("heapmon: an onCollected listener threw " + failure + "; it stays subscribed");
        }
    }

    @Override
    public void close() {
        closed = true;
        Agent.unsubscribe(id);
    }
}
