package dev.heapmon;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** One call of {@code measure}. All of {@link #run} but the code itself is muted, and so is not counted. */
final class Measurement<T> implements Runnable {
    private static final Set<Class<?>> BOXES =
            Set.of(Character.class, Short.class, Integer.class, Long.class, Float.class, Double.class);
    /** {@code valueOf}, a lambda's body and its class. */
    private static final int BOXING_FRAMES = 3;

    /** The JVM allocates when it first links a call, so each has been made once before anything is counted. */
    private static volatile boolean isLinked;

    /** One of the two is null. */
    private final Runnable action;
    private final Measured.Code<T, ?> code;
    private T value;
    private boolean isValueANewBox;
    private Throwable failure;
    private OtherThreads others;

    private Measurement(Runnable action, Measured.Code<T, ?> code) {
        this.action = action;
        this.code = code;
    }

    static Allocations of(Runnable action) {
        return new Measurement<Void>(action, null).<RuntimeException>take();
    }

    static <T, E extends Throwable> Measured<T> of(Measured.Code<T, E> code) throws E {
        return new Measurement<>(null, code).<E>take();
    }

    @SuppressWarnings("unchecked")
    private <E extends Throwable> Measured<T> take() throws E {
        if (!isLinked) {
            Agent.setMuted(false);
            new Measurement<Void>(() -> {}, null).runCode();
            new Measurement<Void>(null, () -> null).runCode();
            isLinked = true;
        }
        ThreadWatch.enter();
        try {
            byte[] encoded = Agent.measure(this);
            if (failure != null) {
                throw (E) failure;
            }
            return new Measured<>(ofTheCode(new Decoder(encoded).sites()), others, value);
        } finally {
            ThreadWatch.leave();
        }
    }

    /** The watch is inside the measurement, since only there do threads' ends show, and a virtual thread stay put. */
    @Override
    public void run() {
        Agent.setMuted(true);
        try (ThreadWatch watch = new ThreadWatch()) {
            Agent.setMuted(false);
            runCode();
            Agent.setMuted(true);
            isValueANewBox = value != null && BOXES.contains(value.getClass()) && Agent.isLastBox(value);
            others = failure == null ? watch.finish() : null;
        } finally {
            Agent.setMuted(false);
        }
    }

    private void runCode() {
        try {
            if (action != null) {
                action.run();
            } else {
                value = code.call();
            }
        } catch (Throwable thrown) {
            failure = thrown;
        }
    }

    /** Without this class's frames, and without the box that only the return of a primitive needed. */
    private List<Allocations.Site> ofTheCode(List<Allocations.Site> sites) {
        List<Allocations.Site> kept = new ArrayList<>();
        boolean hasBox = isValueANewBox;
        for (Allocations.Site site : sites) {
            List<StackTraceElement> frames = site.frames();
            while (!frames.isEmpty() && frames.get(frames.size() - 1).getClassName().equals(getClass().getName())) {
                frames = frames.subList(0, frames.size() - 1);
            }
            if (hasBox && site.objects() == 1 && isBoxing(frames)) {
                hasBox = false;
            } else if (!frames.isEmpty()) {
                kept.add(new Allocations.Site(frames, site.className(), site.bytes(), site.objects()));
            }
        }
        return kept;
    }

    private boolean isBoxing(List<StackTraceElement> frames) {
        return !frames.isEmpty() && frames.size() <= BOXING_FRAMES
                && frames.get(0).getClassName().equals(value.getClass().getName())
                && frames.get(0).getMethodName().equals("valueOf")
                && frames.stream().skip(1).allMatch(
                        frame -> frame.getMethodName().contains("lambda$") || frame.getClassName().contains("$$Lambda"));
    }
}
