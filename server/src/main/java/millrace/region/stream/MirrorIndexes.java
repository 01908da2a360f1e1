package millrace.region.stream;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.postgres.Database;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.region.topology.Topology;
import millrace.sql.Names;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives mirrors their tables' plain indexes, which first loads and subqueries' moves need as much as they do on any
 * table. None is unique, since streams can bring two regions' values out of order.
 */
final class MirrorIndexes {
    private static final Logger LOG = LoggerFactory.getLogger(MirrorIndexes.class);
    private static final String WANTED = SqlResources.read(MirrorIndexes.class, "indexes.sql");
    private static final String HELD = """
            SELECT c.relname, i.indisvalid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
            WHERE i.indrelid = ?::regclass AND starts_with(c.relname, ?)""";

    /** @param definition SQL, from USING on */
    record Index(String definition, List<String> columns) {
        String name(SharedTable table) {
            return prefix(table) + UUID.nameUUIDFromBytes(definition.getBytes(UTF_8));
        }
    }

    private final Topology topology;
    private final Function<String, Feed> feeds;
    private final AtomicBoolean busy = new AtomicBoolean();

    MirrorIndexes(Topology topology, Function<String, Feed> feeds) {
        this.topology = topology;
        this.feeds = feeds;
    }

    private static String prefix(SharedTable table) {
        return Table.mirrorOf(table.oid()).name() + " index ";
    }

    static List<Index> wanted(Function<String, Feed> feeds, Topology topology, SharedTable table) {
        String region = table.regionColumn() == null ? topology.settings().primary() : topology.here();
        return feeds.apply(region)
                .ask(session -> session.query(
                        WANTED,
                        row -> new Index(row.getString(1), List.of((String[])
                                row.getArray(2).getArray())),
                        table.id()));
    }

    /** For a mirror that nothing reads yet. */
    static void build(Session session, SharedTable table, String rows, Layout layout, List<Index> indexes) {
        for (Index index : indexes) {
            if (layout.names().containsAll(index.columns())) {
                session.execute(
                        "CREATE INDEX %s ON %s %s".formatted(Names.quote(index.name(table)), rows, index.definition()));
            }
        }
    }

    /** Starts on the mirrors whose tables' indexes may have changed since they were looked at. It does not block. */
    void level(Collection<Mirror> mirrors) {
        long version = topology.catalog().version();
        List<Mirror> due = mirrors.stream()
                .filter(mirror -> mirror.indexedVersion != version && mirror.isLevel(topology))
                .toList();
        if (!due.isEmpty() && !busy.getAndSet(true)) {
            Thread.startVirtualThread(() -> {
                due.forEach(mirror -> level(mirror, version));
                busy.set(false);
            });
        }
    }

    private void level(Mirror mirror, long version) {
        SharedTable table = mirror.table;
        try {
            Map<String, Index> wanted = new HashMap<>();
            wanted(feeds, topology, table).forEach(index -> wanted.put(index.name(table), index));
            List<String> steps = new ArrayList<>();
            try (Session session = topology.session(topology.here())) {
                for (Map.Entry<String, Boolean> held : session.query(
                        HELD, row -> Map.entry(row.getString(1), row.getBoolean(2)), table.mirror(), prefix(table))) {
                    if (!held.getValue() || wanted.remove(held.getKey()) == null) {
                        steps.add("DROP INDEX CONCURRENTLY "
                                + Database.quote(new TableName(Table.MIRROR_SCHEMA, held.getKey())));
                    }
                }
            }
            wanted.forEach((name, index) -> steps.add("CREATE INDEX CONCURRENTLY %s ON %s %s"
                    .formatted(Names.quote(name), table.mirror(), index.definition())));
            if (!steps.isEmpty()) {
                try (Session session = Session.open(topology.url(topology.here()))) {
                    steps.forEach(session::execute);
                }
            }
            mirror.indexedVersion = version;
        } catch (RuntimeException e) {
            LOG.debug("The indexes of the mirror of table {} will be looked at again: {}", table.id(), e.getMessage());
        }
    }
}
