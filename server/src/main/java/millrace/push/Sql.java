package millrace.push;

import millrace.postgres.SqlResources;

/** The SQL that is long enough to have files of its own. */
final class Sql {
    static final String DESCRIBE = SqlResources.read(Sql.class, "describe.sql");
    static final String INSTALL = SqlResources.read(Sql.class, "install.sql");

    private Sql() {}
}
