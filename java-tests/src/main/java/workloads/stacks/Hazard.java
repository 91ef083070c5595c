package workloads.stacks;

/** One kind of stack that is hard to walk. */
interface Hazard {
    /** Each round makes about this many allocations. */
    int CALLS = 4000;

    void run(int round) throws Exception;
}
