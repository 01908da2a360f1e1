package millrace.console;

import millrace.catalog.TableName;
import millrace.engine.Engine;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;

/** Names of tables and views for the playground to suggest. */
final class TablesReport implements Report {
    private static final String QUERY = SqlResources.read(TablesReport.class, "tables.sql");

    private final Engine engine;

    TablesReport(Engine engine) {
        this.engine = engine;
    }

    @Override
    public Object make(Parameters parameters) {
        try (Session session = engine.database().querySession()) {
            return session.query(QUERY, row -> new TableName(row.getString(1), row.getString(2))).stream()
                    .filter(engine.inspector()::allows)
                    .map(Texts::of)
                    .toList();
        }
    }
}
