package millrace.region.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import millrace.types.Row;
import org.junit.jupiter.api.Test;

class HintMapTest {
    private static long key(int table, int id) {
        return HintMap.hash(table, List.of("id"), Row.of(List.of(Integer.toString(id))));
    }

    @Test
    void knowsEveryKeyWhileItHasRoom() {
        var map = new HintMap(1 << 20);
        IntStream.range(0, 50_000).forEach(id -> map.put(key(1, id), id % 15));
        assertThat(IntStream.range(0, 50_000)).allMatch(id -> map.get(key(1, id)) == id % 15);
        assertThat(IntStream.range(0, 50_000)).allMatch(id -> map.get(key(2, id)) == HintMap.NOWHERE);
        assertThat(map.bytes()).isEqualTo(512 * 1024);
    }

    @Test
    void forgetsKeysAtItsBound() {
        var map = new HintMap(16 * 1024);
        IntStream.range(0, 50_000).forEach(id -> map.put(key(1, id), id % 15));
        assertThat(map.bytes()).isEqualTo(16 * 1024);
        assertThat(IntStream.range(0, 50_000)
                        .filter(id -> map.get(key(1, id)) == id % 15)
                        .count())
                .isEqualTo(map.size())
                .isEqualTo(2048);
    }

    @Test
    void aLateStreamLeavesNoWrongHint() {
        var map = new HintMap(0);
        map.put(key(1, 7), 2);
        map.put(key(1, 7), 1);
        map.remove(key(1, 7), 1);
        assertThat(map.get(key(1, 7))).isEqualTo(2);
    }

    @Test
    void clearsOneTableOfOneRegion() {
        var map = new HintMap(0);
        map.put(key(1, 1), 0);
        map.put(key(1, 2), 1);
        map.put(key(2, 1), 0);
        map.clear(1, 0);
        assertThat(List.of(map.get(key(1, 1)), map.get(key(1, 2)), map.get(key(2, 1))))
                .containsExactly(HintMap.NOWHERE, 1, 0);
    }

    @Test
    void theOrderOfColumnsIsNoPartOfAKey() {
        long key = HintMap.hash(1, List.of("a", "b"), Row.of(List.of("1", "2")));
        assertThat(HintMap.hash(1, List.of("b", "a"), Row.of(List.of("2", "1"))))
                .isEqualTo(key);
        assertThat(HintMap.hash(1, List.of("b", "a"), Row.of(List.of("1", "2"))))
                .isNotEqualTo(key);
    }
}
