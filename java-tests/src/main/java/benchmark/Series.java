package benchmark;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;

/** One figure from each round. Two series combine round by round, so that a machine's drift cancels out. */
final class Series {
    private final double[] values;

    Series(double... values) {
        this.values = values;
    }

    /** Measures the contestants in turn, round after round. */
    static <K> Map<K, Series> paired(int rounds, Map<K, DoubleSupplier> contestants) {
        Map<K, Series> results = new LinkedHashMap<>();
        contestants.keySet().forEach(name -> results.put(name, new Series(new double[rounds])));
        for (int round = 0; round < rounds; round++) {
            for (Map.Entry<K, DoubleSupplier> contestant : contestants.entrySet()) {
                results.get(contestant.getKey()).values[round] = contestant.getValue().getAsDouble();
            }
        }
        return results;
    }

    Series minus(Series other) {
        return combine(other, (mine, theirs) -> mine - theirs);
    }

    Series over(Series other) {
        return combine(other, (mine, theirs) -> mine / theirs);
    }

    Series times(double factor) {
        return new Series(Arrays.stream(values).map(value -> value * factor).toArray());
    }

    double median() {
        double[] sorted = sorted();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    /** The median, then the lowest and the highest. */
    String format(int decimals) {
        String number = "%." + decimals + "f";
        double[] sorted = sorted();
        return String.format(
                Locale.ROOT, number + " (" + number + " to " + number + ")", median(), sorted[0], sorted[sorted.length - 1]);
    }

    private double[] sorted() {
        return Arrays.stream(values).sorted().toArray();
    }

    private Series combine(Series other, DoubleBinaryOperator operator) {
        return new Series(IntStream.range(0, values.length)
                .mapToDouble(round -> operator.applyAsDouble(values[round], other.values[round]))
                .toArray());
    }
}
