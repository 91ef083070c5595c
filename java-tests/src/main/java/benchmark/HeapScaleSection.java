package benchmark;

import harness.Build;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import workloads.BigHeap;
import workloads.Nodes;

/** How {@code heapmon heap} grows with a heap's size and depth. It needs 14 GiB of memory, and twice that of disk. */
final class HeapScaleSection implements Section {
    private static final int NODES = 50_000_000;

    @Override
    public void run() throws IOException {
        try (Dumps dumps = new Dumps()) {
            compare("50 million nodes.", "a tree", dumps.of(4, Nodes.class, "tree", NODES), "a list", dumps.of(4, Nodes.class, "list", NODES));
        }
        try (Dumps dumps = new Dumps()) {
            compare("Ten times the objects.", "`BigHeap`", dumps.of(3, BigHeap.class), "`BigHeap 10`", dumps.of(13, BigHeap.class, 10));
        }
    }

    private static void compare(String caption, String firstName, Path first, String secondName, Path second) throws IOException {
        Map<String, List<Object>> commands = new LinkedHashMap<>();
        commands.put(firstName, List.of(Build.COMMAND, "heap", first));
        commands.put(secondName, List.of(Build.COMMAND, "heap", second));
        Dumps.compare(caption, "Heap", commands);
    }
}
