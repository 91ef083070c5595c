package workloads;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.SplittableRandom;

/**
 * Fills a cache with documents of 1 MiB whose nodes know their parent, and then builds more and drops them.
 *
 * <p>Usage: {@code LinkedDocuments <dropped> <cached> <depth>}. Each part of a document is built under one of
 * 2<sup>depth</sup> stacks. It prints {@code CPU_MILLIS}, for the dropped ones.
 */
public final class LinkedDocuments {
    private static final SplittableRandom RANDOM = new SplittableRandom(1);

    static Object sink;
    static Object[] cache;

    private LinkedDocuments() {}

    public static void main(String[] args) {
        int depth = Integer.parseInt(args[2]);
        fillCache(Integer.parseInt(args[1]), depth);
        OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        long began = system.getProcessCpuTime();
        serve(Integer.parseInt(args[0]), depth);
        System.out.println("CPU_MILLIS " + (system.getProcessCpuTime() - began) / 1_000_000);
    }

    private static void fillCache(int documents, int depth) {
        cache = new Object[documents];
        for (int index = 0; index < documents; index++) {
            cache[index] = parse(depth);
        }
    }

    private static void serve(int documents, int depth) {
        for (int index = 0; index < documents; index++) {
            sink = parse(depth);
        }
    }

    private static Node parse(int depth) {
        Node root = new Node(null);
        for (int part = 0; part < 128; part++) {
            addPart(root, depth);
        }
        return root;
    }

    /** The two calls are on different lines, so each turn doubles the number of stacks. */
    private static void addPart(Node root, int depth) {
        if (depth == 0) {
            Node part = new Node(root);
            for (int leaf = 0; leaf < 112; leaf++) {
                new Node(part);
            }
        } else if (RANDOM.nextBoolean()) {
            addPart(root, depth - 1);
        } else {
            addPart(root, depth - 1);
        }
    }

    /** The links are inherited, as in most trees of syntax. */
    private static class Links {
        Links parent;
        Links next;
        Links child;
    }

    private static final class Node extends Links {
        long start;
        long end;
        long line;
        long column;

        Node(Node parent) {
            if (parent != null) {
                this.parent = parent;
                next = parent.child;
                parent.child = this;
            }
        }
    }
}
