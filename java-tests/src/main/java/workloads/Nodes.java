package workloads;

/** Holds as many nodes as its second argument says, in a {@code tree} or a {@code list}, until its standard input closes. */
public final class Nodes {
    static Nodes first;

    Nodes left;
    Nodes right;

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[1]);
        first = args[0].equals("tree") ? tree(count) : list(count);
        System.out.println("READY");
        System.in.read();
    }

    private static Nodes tree(int count) {
        if (count == 0) {
            return null;
        }
        Nodes node = new Nodes();
        node.left = tree(count / 2);
        node.right = tree(count - 1 - count / 2);
        return node;
    }

    private static Nodes list(int count) {
        Nodes head = new Nodes();
        Nodes last = head;
        for (int i = 1; i < count; i++) {
            last.right = new Nodes();
            last = last.right;
        }
        return head;
    }
}
