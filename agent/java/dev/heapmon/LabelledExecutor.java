package dev.heapmon;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Hands each task on with the labels of the thread that gave it. */
class LabelledExecutor implements ExecutorService, AutoCloseable {
    private final ExecutorService executor;

    LabelledExecutor(ExecutorService executor) {
        this.executor = executor;
    }

    static Runnable wrap(Runnable task) {
        return new Task(Objects.requireNonNull(task, "task is null"), LabelCell.capture());
    }

    static <T> Callable<T> wrap(Callable<T> task) {
        Objects.requireNonNull(task, "task is null");
        byte[] labels = LabelCell.capture();
        return () -> {
            LabelScope scope = LabelCell.open(labels);
            try {
                return task.call();
            } finally {
                scope.close();
            }
        };
    }

    private static <T> List<Callable<T>> wrap(Collection<? extends Callable<T>> tasks) {
        List<Callable<T>> wrapped = new ArrayList<>(tasks.size());
        tasks.forEach(task -> wrapped.add(wrap(task)));
        return wrapped;
    }

    @Override
    public void execute(Runnable task) {
        executor.execute(wrap(task));
    }

    @Override
    public <T> Future<T> submit(Callable<T> task) {
        return executor.submit(wrap(task));
    }

    @Override
    public <T> Future<T> submit(Runnable task, T result) {
        return executor.submit(wrap(task), result);
    }

    @Override
    public Future<?> submit(Runnable task) {
        return executor.submit(wrap(task));
    }

    @Override
    public <T> List<Future<T>> invokeAll(Collection<? extends Callable<T>> tasks) throws InterruptedException {
        return executor.invokeAll(wrap(tasks));
    }

    @Override
    public <T> List<Future<T>> invokeAll(Collection<? extends Callable<T>> tasks, long timeout, TimeUnit unit)
            throws InterruptedException {
        return executor.invokeAll(wrap(tasks), timeout, unit);
    }

    @Override
    public <T> T invokeAny(Collection<? extends Callable<T>> tasks) throws InterruptedException, ExecutionException {
        return executor.invokeAny(wrap(tasks));
    }

    @Override
    public <T> T invokeAny(Collection<? extends Callable<T>> tasks, long timeout, TimeUnit unit)
            throws InterruptedException, ExecutionException, TimeoutException {
        return executor.invokeAny(wrap(tasks), timeout, unit);
    }

    @Override
    public void shutdown() {
        executor.shutdown();
    }

    @Override
    public List<Runnable> shutdownNow() {
        List<Runnable> unstarted = new ArrayList<>(executor.shutdownNow());
        unstarted.replaceAll(task -> task instanceof Task ? ((Task) task).task : task);
        return unstarted;
    }

    @Override
    public boolean isShutdown() {
        return executor.isShutdown();
    }

    @Override
    public boolean isTerminated() {
        return executor.isTerminated();
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return executor.awaitTermination(timeout, unit);
    }

    /** From JDK 19 every executor has one. The inherited one would wait for ever on the common pool, which never ends. */
    @Override
    public void close() {
        try {
            if (executor instanceof AutoCloseable) {
                ((AutoCloseable) executor).close();
            } else {
                executor.shutdown();
            }
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalStateException("the executor could not be closed", e);
        }
    }

    private static final class Task implements Runnable {
        final Runnable task;
        private final byte[] labels;

        Task(Runnable task, byte[] labels) {
            this.task = task;
            this.labels = labels;
        }

        @Override
        public void run() {
            LabelScope scope = LabelCell.open(labels);
            try {
                task.run();
            } finally {
                scope.close();
            }
        }

        @Override
        public String toString() {
            return task.toString();
        }
    }

    static final class Scheduled extends LabelledExecutor implements ScheduledExecutorService {
        private final ScheduledExecutorService scheduler;

        Scheduled(ScheduledExecutorService scheduler) {
            super(scheduler);
            this.scheduler = scheduler;
        }

        @Override
        public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
            return scheduler.schedule(wrap(task), delay, unit);
        }

        @Override
        public <T> ScheduledFuture<T> schedule(Callable<T> task, long delay, TimeUnit unit) {
            return scheduler.schedule(wrap(task), delay, unit);
        }

        @Override
        public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, long firstDelay, long period, TimeUnit unit) {
            return scheduler.scheduleAtFixedRate(wrap(task), firstDelay, period, unit);
        }

        @Override
        public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, long firstDelay, long delay, TimeUnit unit) {
            return scheduler.scheduleWithFixedDelay(wrap(task), firstDelay, delay, unit);
        }
    }
}
