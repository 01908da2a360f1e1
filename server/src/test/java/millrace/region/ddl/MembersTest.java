package millrace.region.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class MembersTest extends SharedRegions {
    private static final String SHOW = "SHOW REGIONS";

    @Test
    void refusesWhatCannotBe() {
        assertFails(west.sql, "ALTER DATABASE ADD REGION asia", "42710", "already exists");
        assertFails(west.sql, "ALTER DATABASE ADD REGION \"eu-west\"", "08006", "--peer");
        assertFails(west.sql, "ALTER DATABASE DROP REGION mars", "42704", "does not exist");
        assertFails(west.sql, "ALTER DATABASE DROP REGION east", "0A000", "primary");
        assertFails(west.sql, "ALTER DATABASE DROP REGION west", "55006", "its own SQL port");
        assertFails(west.sql, "ALTER DATABASE elsewhere DROP REGION asia", "0A000", "not the current one");
        west.sql.execute("ALTER DATABASE ADD REGION IF NOT EXISTS asia; ALTER DATABASE DROP REGION IF EXISTS mars");

        assertThat(lines(west.sql, SHOW)).containsExactly("asia f f", "east t f", "west f t");
    }

    @Test
    void anEmptyRegionLeavesAndJoinsWithTheWholeSchema() {
        String role = freshName();
        String kept = freshName();
        west.sql.execute("CREATE ROLE %s PASSWORD 'first'".formatted(kept));
        west.sql.execute("""
                CREATE TYPE mood AS ENUM ('glad');
                CREATE FUNCTION one() RETURNS int RETURN 1;
                CREATE TABLE plans (id serial PRIMARY KEY);
                CREATE TABLE users (id serial PRIMARY KEY, email text UNIQUE, m mood, plan int REFERENCES plans) LOCALITY REGIONAL BY ROW;
                CREATE VIEW emails AS SELECT email, one() FROM users""");
        asia.sql.execute("INSERT INTO users (email) VALUES ('a'), ('b')");
        String database = west.database.url().database();

        assertFails(west.sql, "ALTER DATABASE %s DROP REGION asia".formatted(database), "2BP01", "holds rows of table");
        west.sql.execute("UPDATE users SET _region = millrace_region.move_to('west')");
        west.sql.execute("ALTER DATABASE %s DROP REGION asia".formatted(database));

        assertThat(lines(east.sql, SHOW)).containsExactly("east t t", "west f f");
        assertFails(east.sql, "INSERT INTO users (_region) VALUES ('asia')", "23514", "no partition");
        assertFails(asia.sql, "SELECT * FROM users", "42P01", "does not exist");
        assertFails(asia.sql, "CREATE TABLE public.t ()", "55000", "not a member");
        assertThat(lines(west.database, "SELECT side FROM millrace_region.moves"))
                .isEmpty();

        east.sql.execute("ALTER TYPE mood ADD VALUE 'sad' BEFORE 'glad'");
        east.sql.execute("ALTER TABLE users ALTER m SET DEFAULT 'sad'");
        east.sql.execute("ALTER ROLE %s PASSWORD 'second'".formatted(kept));

        east.sql.execute("""
                CREATE ROLE %1$s LOGIN PASSWORD 'hunter2';
                ALTER TABLE users RENAME email TO address;
                ALTER TABLE plans ADD name text DEFAULT 'free';
                GRANT SELECT ON users TO %1$s;
                INSERT INTO plans VALUES (1000)""".formatted(role));
        west.sql.execute("ALTER DATABASE ADD REGION asia");

        assertThat(lines(asia.sql, SHOW)).containsExactly("asia f t", "east t f", "west f f");
        assertThat(lines(asia.sql, "SELECT * FROM emails ORDER BY 1")).containsExactly("a 1", "b 1");
        assertFails(asia.sql, "INSERT INTO users (address) VALUES ('a')", "23505", "users_email_key");
        assertFails(asia.sql, "INSERT INTO users (plan) VALUES (1)", "23503", "users_plan_fkey");
        asia.sql.execute(
                "INSERT INTO users (address, plan) VALUES ('c', 1000), ('d', 1000); ALTER TABLE users ADD n int");
        assertThat(lines(east.sql, "SELECT _region, name FROM users JOIN plans p ON p.id = plan WHERE address = 'c'"))
                .containsExactly("asia free");
        assertEverywhere("SELECT has_table_privilege('%s', 'users', 'SELECT')".formatted(role), "t");
        assertEverywhere("SELECT address FROM users WHERE m < 'glad' ORDER BY 1", "c", "d");
        for (String each : List.of(role, kept)) {
            String password = "SELECT rolpassword FROM pg_authid WHERE rolname = '%s'".formatted(each);
            assertThat(asia.database.value(password)).isNotNull().isEqualTo(east.database.value(password));
        }
        assertEverywhere("SELECT count(*) FROM millrace_region.journal WHERE entry::text LIKE '%hunter2%'", "0");
    }
}
