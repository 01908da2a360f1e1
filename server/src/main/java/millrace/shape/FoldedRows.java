package millrace.shape;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import millrace.log.Compaction;
import org.jspecify.annotations.Nullable;

/** The rows that a client would hold after some messages, in memory. It applies move events as a client does. */
final class FoldedRows {
    private static final String TAGS = ",\"tags\":[";
    private static final String ACTIVE = ",\"active_conditions\":[";
    private static final String PATTERNS = ",\"patterns\":[";
    private static final Pattern PATTERN = Pattern.compile("\"pos\":(\\d+),\"value\":\"([^\"]*)\"");
    /** Roughly what the heap spends beside the text. */
    private static final int ROW_BYTES = 160;

    private static final int MEMBER_BYTES = 48;
    private static final int SLOT_BYTES = 240;
    /** What a tag has in the slot of a test that is no subquery. No event names it. */
    private static final String PLAIN_TEST = "1";

    private record Slot(int position, String value) {}

    private static final class Held {
        final String key;
        final String[] members;
        /** The elements of its tags, or null in a shape that has none. */
        @Nullable
        String tags;

        String[] active = {};

        Held(String key, String[] members) {
            this.key = key;
            this.members = members;
        }
    }

    private final Map<String, Held> rows = new LinkedHashMap<>();
    private final Map<Slot, Set<Held>> bySlot = new HashMap<>();
    private final boolean tagged;
    private String relation = "";
    private long bytes;

    FoldedRows(boolean tagged) {
        this.tagged = tagged;
    }

    int count() {
        return rows.size();
    }

    long heapBytes() {
        return bytes;
    }

    void apply(StoredMessage message) {
        switch (message.kind) {
            case INSERT -> insert(message);
            case UPDATE -> update(held(message), message);
            case DELETE -> remove(held(message));
            case MOVE_IN -> move(message, true);
            case MOVE_OUT -> move(message, false);
            case SNAPSHOT_END -> {}
        }
    }

    private Held held(StoredMessage message) {
        Held row = rows.get(message.key);
        if (row == null) {
            throw new IllegalStateException("the log changes a row that it does not have");
        }
        return row;
    }

    private void insert(StoredMessage message) {
        var row = new Held(message.key, message.members.toArray(String[]::new));
        if (rows.put(row.key, row) != null) {
            throw new IllegalStateException("the log inserts a row that it has already");
        }
        relation = relation.isEmpty() ? message.relation() : relation;
        bytes += weight(row);
        retag(row, message);
    }

    /** An update's members are some of the row's, in the same order. */
    private void update(Held row, StoredMessage message) {
        int at = 0;
        for (String member : message.members) {
            while (!StoredMessage.sameName(row.members[at], member)) {
                at++;
            }
            bytes += member.length() - row.members[at].length();
            row.members[at++] = member;
        }
        retag(row, message);
    }

    private void remove(Held row) {
        rows.remove(row.key);
        bytes -= weight(row);
        untag(row);
    }

    private static long weight(Held row) {
        long total = (long) ROW_BYTES + row.key.length();
        for (String member : row.members) {
            total += MEMBER_BYTES + member.length();
        }
        return total;
    }

    /** Each insert and update carries all of a row's tags. */
    private void retag(Held row, StoredMessage message) {
        String tags = tagged ? message.array(TAGS) : null;
        if (tags == null) {
            return;
        }
        String[] active = Objects.requireNonNull(message.array(ACTIVE)).split(",", -1);
        if (!tags.equals(row.tags)) {
            untag(row);
            row.tags = tags;
            bytes += tags.length() + (long) SLOT_BYTES * active.length;
            for (Slot slot : named(tags)) {
                bySlot.computeIfAbsent(slot, _ -> new HashSet<>()).add(row);
            }
        }
        row.active = active;
    }

    private void untag(Held row) {
        if (row.tags != null) {
            bytes -= row.tags.length() + (long) SLOT_BYTES * row.active.length;
            for (Slot slot : named(row.tags)) {
                bySlot.computeIfPresent(slot, (_, with) -> with.remove(row) && with.isEmpty() ? null : with);
            }
        }
    }

    private static List<Slot> named(String tags) {
        return disjuncts(tags).stream()
                .flatMap(List::stream)
                .filter(slot -> !slot.value().equals(PLAIN_TEST))
                .toList();
    }

    /** For each tag, the slots that are not empty. */
    private static List<List<Slot>> disjuncts(String tags) {
        List<List<Slot>> disjuncts = new ArrayList<>();
        for (String tag : tags.split(",", -1)) {
            String[] values = tag.substring(1, tag.length() - 1).split("/", -1);
            disjuncts.add(IntStream.range(0, values.length)
                    .filter(position -> !values[position].isEmpty())
                    .mapToObj(position -> new Slot(position, values[position]))
                    .toList());
        }
        return disjuncts;
    }

    private void move(StoredMessage event, boolean in) {
        for (Matcher pattern = PATTERN.matcher(Objects.requireNonNull(event.array(PATTERNS))); pattern.find(); ) {
            var slot = new Slot(Integer.parseInt(pattern.group(1)), pattern.group(2));
            for (Held row : List.copyOf(bySlot.getOrDefault(slot, Set.of()))) {
                row.active[slot.position()] = Boolean.toString(in);
                if (!in && !isVisible(row)) {
                    remove(row);
                }
            }
        }
    }

    private static boolean isVisible(Held row) {
        return disjuncts(Objects.requireNonNull(row.tags)).stream()
                .anyMatch(slots -> slots.stream().allMatch(slot -> Boolean.parseBoolean(row.active[slot.position()])));
    }

    /** Gives an insert for each row. */
    void writeTo(Compaction.Sink sink) throws IOException {
        for (Held row : rows.values()) {
            String tags = row.tags == null ? "" : TAGS + row.tags + "]" + ACTIVE + String.join(",", row.active) + "]";
            sink.accept(StoredMessage.insert(row.key, row.members, relation, tags));
        }
    }
}
