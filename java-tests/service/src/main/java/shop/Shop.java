package shop;

import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A small JSON service: each request filters a catalogue, prices the result and leaves a visit that lives a while. */
@SpringBootApplication
@RestController
public class Shop {
    public record Product(int id, String name, BigDecimal price, List<String> tags) {}

    public record Offer(String name, BigDecimal priceWithTax, List<String> tags) {}

    public record Visit(String id, List<Offer> offers) {}

    private static final BigDecimal TAX = new BigDecimal("1.19");

    private final List<Product> catalogue = IntStream.range(0, 500).mapToObj(Shop::product).toList();
    private final AtomicReferenceArray<Visit> recentVisits = new AtomicReferenceArray<>(Integer.getInteger("visits", 20_000));
    private final AtomicLong visits = new AtomicLong();

    public static void main(String[] args) {
        SpringApplication.run(Shop.class, args);
    }

    private static Product product(int id) {
        return new Product(id, "Product " + id, BigDecimal.valueOf(id * 7919L % 10_000, 2), List.of("t" + id % 10, "all"));
    }

    @GetMapping("/offers")
    public Visit offers(@RequestParam String tag) {
        List<Offer> offers = catalogue.stream()
                .filter(product -> product.tags().contains(tag))
                .sorted(Comparator.comparing(Product::price))
                .limit(20)
                .map(product -> new Offer(product.name(), product.price().multiply(TAX), product.tags()))
                .toList();
        Visit visit = new Visit(UUID.randomUUID().toString(), offers);
        recentVisits.set((int) (visits.getAndIncrement() % recentVisits.length()), visit);
        return visit;
    }
}
