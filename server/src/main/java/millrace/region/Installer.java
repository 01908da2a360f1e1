package millrace.region;

import static millrace.error.MillraceException.misconfigured;

import java.util.List;
import java.util.stream.Stream;
import millrace.error.MillraceException;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.region.topology.RegionSettings;
import millrace.region.topology.Topology;
import millrace.sql.Names;

/** Gives this region's Postgres the tables and functions of {@code millrace_region}, and points it at the relay. */
final class Installer {
    private static final int FORMAT = 1;

    /** In order, since a function may use the types and SQL functions before it. Each can be run again. */
    private static final List<String> FILES = List.of(
            "identity.sql",
            "claims.sql",
            "relay.sql",
            "markers.sql",
            "fragments.sql",
            "look.sql",
            "search.sql",
            "moves.sql",
            "verify.sql",
            "settle.sql",
            "policies.sql",
            "triggers.sql",
            "finders.sql",
            "rewrite/proposal.sql",
            "rewrite/support.sql",
            "refresh.sql",
            "topology/catalog.sql",
            "ddl/state.sql",
            "ddl/sandbox.sql",
            "ddl/names.sql",
            "ddl/locks.sql",
            "ddl/describe.sql",
            "ddl/sequences.sql",
            "ddl/regional.sql",
            "ddl/mirror.sql",
            "ddl/references.sql",
            "ddl/validate.sql",
            "ddl/statements.sql",
            "ddl/change.sql",
            "ddl/members.sql",
            "ddl/run.sql",
            "ddl/guard.sql");

    /** For a function that is entered from outside: keys travel as text, which must read the same everywhere. */
    private static final String ENTRY = "SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, DMY'"
            + " SET TimeZone = 'UTC' SET IntervalStyle = iso_8601 SET extra_float_digits = 1 SET bytea_output = hex"
            + " SET jit = off";

    private static final String UNFIT = """
            SELECT problem FROM (VALUES
                (current_setting('server_version_num')::int < 150000, 'Postgres 15 or later'),
                (current_setting('is_superuser') <> 'on', 'a superuser in --database-url'),
                (current_setting('server_encoding') <> 'UTF8', 'a database in UTF8'),
                (current_setting('max_prepared_transactions') = '0',
                    'prepared transactions: run ALTER SYSTEM SET max_prepared_transactions = 100 and restart Postgres'),
                (NOT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'postgres_fdw'),
                    'the postgres_fdw extension: install the contrib package of Postgres')) checks (fails, problem)
            WHERE fails""";

    private record Node(int format, String name, String primary) {}

    private Installer() {}

    /** @throws MillraceException if the database is unfit, or is another region's */
    static void install(Topology topology, int relayPort) {
        RegionSettings settings = topology.settings();
        try (Session session = topology.session(settings.name())) {
            List<String> needs = session.query(UNFIT, row -> row.getString(1));
            if (!needs.isEmpty()) {
                throw misconfigured("Regions need " + String.join("; and ", needs) + ".");
            }
            // An in-doubt change of schema can hold these locks until a sweep ends it.
            session.begin(
                    "",
                    "SET LOCAL lock_timeout = 1000; SET LOCAL client_min_messages = warning;"
                            + "SELECT pg_advisory_xact_lock(hashtext('millrace_region install'))");
            if (session.test("SELECT to_regclass('millrace_region.node') IS NULL")) {
                create(session, settings);
            }
            check(session, settings);
            for (String file : FILES) {
                session.execute(SqlResources.read(Installer.class, file)
                        .replace("{here}", Names.literal(settings.name()))
                        .replace("{primary}", Names.literal(settings.primary()))
                        .replace("{entry}", ENTRY)
                        .replace("{entry_literal}", Names.literal(ENTRY)));
            }
            session.update(
                    "UPDATE millrace_region.node SET relay_host = ?, relay_port = ?, timeout_ms = ?",
                    settings.relayHost(),
                    relayPort,
                    settings.timeout().toMillis());
            session.execute("SELECT millrace_region.connect(); COMMIT");
        }
    }

    /** The first members are those that the flags name. Every node numbers them alike. */
    private static void create(Session session, RegionSettings settings) {
        session.execute(SqlResources.read(Installer.class, "schema.sql"));
        session.update(
                "INSERT INTO millrace_region.node (format, name, primary_region, relay_host, relay_port, timeout_ms)"
                        + " VALUES (?, ?, ?, '', 0, 0)",
                FORMAT,
                settings.name(),
                settings.primary());
        session.update(
                "INSERT INTO millrace_region.members SELECT name, n - 1 FROM unnest(?::text[]) WITH ORDINALITY m (name, n)",
                (Object) Stream.concat(Stream.of(settings.name()), settings.peers().keySet().stream())
                        .sorted()
                        .toArray(String[]::new));
    }

    private static void check(Session session, RegionSettings settings) {
        Node node = session.query(
                        "SELECT format, name, primary_region FROM millrace_region.node",
                        row -> new Node(row.getInt(1), row.getString(2), row.getString(3)))
                .getFirst();
        if (node.format() > FORMAT) {
            throw misconfigured("A newer Millrace has set up this region: run that version.");
        }
        if (!node.name().equals(settings.name()) || !node.primary().equals(settings.primary())) {
            throw misconfigured(
                    "This database is region %s, with %s as the primary: set --region and --primary-region so."
                            .formatted(node.name(), node.primary()));
        }
    }
}
