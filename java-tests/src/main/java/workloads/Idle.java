package workloads;

/** Does nothing, so that its run is the JVM's start and exit. */
public final class Idle {
    private Idle() {}

    public static void main(String[] args) {}
}
