package benchmark;

/** One part of the benchmark. It prints its own tables. */
interface Section {
    void run() throws Exception;
}
