package millrace.postgres;

import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The timelines that a server's own descends from. Each promotion of a standby starts a timeline, which shares the WAL
 * of the last up to the point at which it forked.
 *
 * @param forks for the origin that a slot had on each of them, the point at which that timeline was left
 */
public record Timelines(Map<String, Long> forks) {
    static final Timelines NONE = new Timelines(Map.of());

    public Timelines {
        forks = Map.copyOf(forks);
    }

    /** Needs a replication connection. */
    static Timelines read(Session session, long timeline, LongFunction<String> originOn) {
        if (timeline == 1) {
            return NONE;
        }
        try {
            return parse(
                    session.query("TIMELINE_HISTORY " + timeline, row -> row.getString(2))
                            .getFirst(),
                    originOn);
        } catch (DatabaseException e) {
            // Some ways of restoring a backup leave no history file.
            if (e.sqlState().equals("58P01")) {
                return NONE;
            }
            throw e;
        }
    }

    /** A line holds an earlier timeline, where it ended and why. Others are blank or comments. */
    static Timelines parse(String history, LongFunction<String> originOn) {
        return new Timelines(history.lines()
                .map(line -> line.strip().split("\\s+", 3))
                .filter(words -> words.length >= 2 && words[0].matches("[0-9]+"))
                .collect(Collectors.toMap(
                        words -> originOn.apply(Long.parseLong(words[0])), words -> Lsn.parse(words[1]))));
    }

    /** Why the server lacks some of an earlier origin's WAL below a point, or null if it has it all. */
    @Nullable
    String gapBelow(String origin, long point) {
        Long fork = forks.get(origin);
        if (fork == null) {
            return "this is another database, timeline or slot";
        }
        return fork >= point
                ? null
                : "the promoted standby was behind: its history forks at %s, and clients may have seen up to %s"
                        .formatted(Lsn.print(fork), Lsn.print(point));
    }
}
