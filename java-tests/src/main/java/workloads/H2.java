package workloads;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Keeps an in-memory H2 database of a fixed size under a steady load of inserts, updates, deletes and queries.
 *
 * <p>Usage: {@code H2 <transactions>}, or {@code H2 <seconds>s}. {@code -Dorders} sets the table's size, and
 * {@code -Dbursts} about how many lulls a number of transactions has, besides one at the end. Prints
 * {@code READY} once the table is full, and at the end {@code NS_PER_TRANSACTION} and the {@link Totals}.
 */
public final class H2 {
    private static final int ORDERS = Integer.getInteger("orders", 20_000);
    private static final int BURSTS = Integer.getInteger("bursts", 0);
    private static final int CUSTOMERS = 1_000;

    /** Static, so that the database is still in use when the JVM exits. */
    private static Connection database;

    private final Random random = new Random(1);
    private final PreparedStatement insert = database.prepareStatement("INSERT INTO orders VALUES (?, ?, ?, ?)");
    private final PreparedStatement update = database.prepareStatement("UPDATE orders SET cents = cents + 1 WHERE id = ?");
    private final PreparedStatement delete = database.prepareStatement("DELETE FROM orders WHERE id = ?");
    private final PreparedStatement query =
            database.prepareStatement("SELECT note, cents FROM orders WHERE customer = ? ORDER BY cents DESC LIMIT 5");
    private long nextId;

    private H2() throws SQLException {}

    public static void main(String[] args) throws SQLException {
        database = DriverManager.getConnection("jdbc:h2:mem:shop;DB_CLOSE_ON_EXIT=FALSE");
        try (Statement statement = database.createStatement()) {
            statement.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, customer INT, cents INT, note VARCHAR)");
            statement.execute("CREATE INDEX ON orders (customer)");
        }
        H2 shop = new H2();
        for (int order = 0; order < ORDERS; order++) {
            shop.addOrder();
        }
        database.setAutoCommit(false);
        System.out.println("READY");

        boolean timed = args[0].endsWith("s");
        long limit = Long.parseLong(args[0].replace("s", ""));
        long start = System.nanoTime();
        long done = 0;
        while ((timed ? TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start) : done) < limit) {
            shop.transact();
            done++;
            if (BURSTS > 0 && (done == limit || Math.random() * limit < BURSTS)) {
                LockSupport.parkNanos((long) (0.5e9 + Math.random() * 3e9));
            }
        }
        System.out.println("NS_PER_TRANSACTION " + (System.nanoTime() - start) / Math.max(done, 1));
        Totals.print();
    }

    private void transact() throws SQLException {
        delete.setLong(1, nextId - ORDERS);
        delete.executeUpdate();
        addOrder();
        update.setLong(1, nextId - 1 - random.nextInt(ORDERS));
        update.executeUpdate();
        query.setInt(1, random.nextInt(CUSTOMERS));
        try (ResultSet rows = query.executeQuery()) {
            while (rows.next()) {
                rows.getString(1);
            }
        }
        database.commit();
    }

    private void addOrder() throws SQLException {
        insert.setLong(1, nextId++);
        insert.setInt(2, random.nextInt(CUSTOMERS));
        insert.setInt(3, random.nextInt(100_000));
        insert.setString(4, Long.toHexString(random.nextLong()).repeat(12));
        insert.executeUpdate();
    }
}
