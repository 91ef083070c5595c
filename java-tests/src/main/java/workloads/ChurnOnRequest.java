package workloads;

import java.util.Scanner;

/**
 * Runs {@link Churn} once for each line of input, which holds its arguments, and prints the {@link Totals} after each.
 *
 * <p>Several JVMs can so take turns within a second, and meet the same state of the machine.
 */
public final class ChurnOnRequest {
    private ChurnOnRequest() {}

    public static void main(String[] args) throws InterruptedException {
        Scanner requests = new Scanner(System.in);
        while (requests.hasNextLine()) {
            Churn.main(requests.nextLine().split(" "));
            Totals.print();
        }
    }
}
