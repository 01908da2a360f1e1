package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Draws joins, subqueries and writes over few keys, with NULLs, repeats and misses among them. */
final class RandomStatements {
    private record Item(String alias, String text, List<String> columns) {}

    private final SplittableRandom random;
    private int aliases;

    RandomStatements(long seed) {
        random = new SplittableRandom(seed);
    }

    String query() {
        List<Item> items = new ArrayList<>();
        String from = from(items, 1 + random.nextInt(3));
        String extra = oneIn(4) ? ", (" + lookup(items, "count(*)") + ")" : "";
        return "SELECT *" + extra + " FROM " + from + " WHERE " + conditions(items, true);
    }

    String write() {
        return switch (random.nextInt(6)) {
            case 0 -> "UPDATE users SET visits = visits + 1 WHERE id IN (%s) RETURNING *".formatted(keys());
            case 1 -> "DELETE FROM %s WHERE id = %s".formatted(pick("users", "posts"), key());
            case 2 -> "UPDATE users SET _region = '%s' WHERE id IN (%s) RETURNING *".formatted(region(), keys());
            case 3 ->
                "UPDATE posts p SET user_id = u.boss FROM users u WHERE u.id IN (%s) AND p.id = u.id".formatted(keys());
            case 4 ->
                "INSERT INTO users (id, email, _region) VALUES %s ON CONFLICT DO NOTHING RETURNING *"
                        .formatted(several(
                                () -> "(%d, 'u' || %s, '%s')".formatted(random.nextInt(25, 36), key(), region())));
            default ->
                "INSERT INTO users (id, visits, _region) SELECT DISTINCT k, 2, '%s' FROM unnest(ARRAY[%s, 31]) k WHERE k >= 0 ORDER BY k ON CONFLICT (id) DO UPDATE SET visits = excluded.visits%s RETURNING *"
                        .formatted(region(), keys(), pick("", " WHERE users.visits < 2"));
        };
    }

    private String from(List<Item> items, int count) {
        if (count == 1) {
            items.add(item());
            return items.getLast().text();
        }
        List<Item> left = new ArrayList<>();
        List<Item> right = new ArrayList<>();
        int split = 1 + random.nextInt(count - 1);
        String join = pick("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN");
        String text = from(left, split) + " " + join + " " + from(right, count - split);
        items.addAll(left);
        items.addAll(right);
        String key = oneIn(5) ? "coalesce(%s, 3) + 1".formatted(column(left)) : column(left);
        String on = key + " = " + column(right) + (oneIn(3) ? " AND " + conditions(items, false) : "");
        return (oneIn(2) ? "(%s ON %s)" : "%s ON %s").formatted(text, on);
    }

    private Item item() {
        String alias = "t" + aliases++;
        return switch (random.nextInt(8)) {
            case 0, 1, 2 -> new Item(alias, "users " + alias, List.of("id", "id", "id", "boss", "visits"));
            case 3 -> new Item(alias, "posts " + alias, List.of("id", "id", "user_id"));
            case 4 -> new Item(alias, pick("orders ", "open_orders ") + alias, List.of("id", "user_id", "amount"));
            case 5 -> new Item(alias, "unnest(ARRAY[%s]::int[]) %s (id)".formatted(keys(), alias), List.of("id"));
            case 6 ->
                new Item(
                        alias,
                        "(SELECT boss AS id FROM users WHERE id IN (%s)) %s".formatted(keys(), alias),
                        List.of("id"));
            default ->
                new Item(
                        alias,
                        "(VALUES %s, (3)) %s (id)".formatted(several(() -> "(" + key() + ")"), alias),
                        List.of("id"));
        };
    }

    private String conditions(List<Item> items, boolean subqueries) {
        String first = condition(items, subqueries);
        return oneIn(2) ? first : "(" + first + pick(" AND ", " AND ", " OR ") + condition(items, subqueries) + ")";
    }

    private String condition(List<Item> items, boolean subqueries) {
        String column = column(items);
        return switch (random.nextInt(subqueries ? 11 : 7)) {
            case 0 -> column + " = " + key();
            case 1, 2 -> column + " IN (" + keys() + ")";
            case 3 -> column + " = ANY ('{" + keys() + "}')";
            case 4 -> column + pick(" IS NULL", " IS NOT NULL");
            case 5 -> "coalesce(" + column + ", 0) < " + random.nextInt(30);
            case 6 -> column + " BETWEEN 3 AND " + random.nextInt(30);
            case 7, 8 -> pick("", "NOT ") + "EXISTS (" + lookup(items, "") + ")";
            case 9 -> column + pick(" IN", " IN", " NOT IN") + " (SELECT id FROM users WHERE visits < 3)";
            default -> column + " IN (SELECT user_id FROM posts WHERE id IN (" + keys() + "))";
        };
    }

    private String lookup(List<Item> outer, String targets) {
        List<Item> inner = new ArrayList<>();
        String from = from(inner, 1 + random.nextInt(2));
        return "SELECT %s FROM %s WHERE %s = %s%s"
                .formatted(
                        targets, from, column(inner), column(outer), oneIn(3) ? " AND " + condition(inner, false) : "");
    }

    private String column(List<Item> items) {
        Item item = items.get(random.nextInt(items.size()));
        return item.alias() + "."
                + item.columns().get(random.nextInt(item.columns().size()));
    }

    private String region() {
        return pick("east", "west", "asia");
    }

    private String keys() {
        return several(this::key);
    }

    private String key() {
        return oneIn(12) ? "NULL" : String.valueOf(random.nextInt(35));
    }

    private String several(Supplier<String> item) {
        return Stream.generate(item).limit(1 + random.nextInt(6)).collect(Collectors.joining(", "));
    }

    private boolean oneIn(int chances) {
        return random.nextInt(chances) == 0;
    }

    private String pick(String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
