package millrace.console;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ListingTest {
    private record Item(int id, int size, String name) {}

    private static final Comparator<Item> BY_SIZE = Comparator.comparingInt(Item::size);
    private static final Comparator<Item> BY_ID = Comparator.comparingInt(Item::id);
    private static final Listing.Kind<Item> KIND =
            new Listing.Kind<>(Map.of("size", BY_SIZE), "size", BY_ID, item -> Stream.of(item.name()));

    @Test
    void aPageIsThatOfTheWholeSortedList() {
        var random = new Random(1);
        List<String> names = List.of("a.c", "abc", "École");
        for (int round = 0; round < 20; round++) {
            List<Item> items = new ArrayList<>();
            for (int id = random.nextInt(2_000); id > 0; id--) {
                items.add(new Item(id, random.nextInt(10), names.get(random.nextInt(names.size()))));
            }
            Collections.shuffle(items, random);
            String filter = List.of("", "A.C", "éc").get(round % 3);
            boolean descending = random.nextBoolean();
            int offset = random.nextInt(700);
            var listing = new Listing<>(
                    KIND,
                    new Parameters(
                            Map.of("filter", filter, "order", descending ? "desc" : "asc", "offset", "" + offset)
                                    ::get));
            items.forEach(listing);

            List<Item> matched = items.stream()
                    .filter(item -> item.name().toLowerCase(Locale.ROOT).contains(filter.toLowerCase(Locale.ROOT)))
                    .sorted((descending ? BY_SIZE.reversed() : BY_SIZE).thenComparing(BY_ID))
                    .toList();
            assertThat(listing.page(item -> item))
                    .isEqualTo(new Listing.Page<>(
                            items.size(),
                            matched.size(),
                            Listing.MAX_OFFSET,
                            matched.stream().skip(offset).limit(50).toList()));
        }
    }

    @Test
    void clippingSplitsNoCharacter() {
        assertThat(Texts.clip("ab😀cd", 4)).isEqualTo("ab…");
        assertThat(Texts.clip("ab😀cd", 5)).isEqualTo("ab😀…");
        assertThat(Texts.clip("ab😀cd", 6)).isEqualTo("ab😀cd");
    }
}
