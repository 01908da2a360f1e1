-- The oracle gets the same tables, with a plain column in place of LOCALITY.
CREATE DOMAIN code AS text CHECK (VALUE ~ '^c');
CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE users (id int PRIMARY KEY, email text UNIQUE, visits int DEFAULT 0, boss int) LOCALITY REGIONAL BY ROW;
CREATE TABLE posts (id bigint PRIMARY KEY, user_id int, title varchar(10)) LOCALITY REGIONAL BY ROW;
CREATE TABLE seats (tenant int, seat varchar(5), holder int, PRIMARY KEY (tenant, seat)) LOCALITY REGIONAL BY ROW;
CREATE TABLE "Odd ""one""" ("The Key" uuid PRIMARY KEY, "select" code UNIQUE, price numeric(6, 2) UNIQUE, day date UNIQUE,
    tag char(3) UNIQUE) LOCALITY REGIONAL BY ROW;
CREATE TABLE accounts (id int PRIMARY KEY, name text, closed boolean DEFAULT false,
    twice int GENERATED ALWAYS AS (id * 2) STORED, handle text) LOCALITY REGIONAL BY ROW;
CREATE UNIQUE INDEX ON accounts (lower(name));
CREATE UNIQUE INDEX ON accounts (handle) WHERE NOT closed;
CREATE TABLE homed (_region text NOT NULL, id int UNIQUE, n int, PRIMARY KEY (_region, id)) LOCALITY REGIONAL BY ROW;
CREATE TABLE path (id int PRIMARY KEY, n int) LOCALITY REGIONAL BY ROW;
CREATE TABLE slugs (slug text COLLATE "C" PRIMARY KEY, at timestamp UNIQUE, zone text, n int) LOCALITY REGIONAL BY ROW;
CREATE UNIQUE INDEX a_day ON slugs ((at::date));
CREATE UNIQUE INDEX a_part ON slugs (at) WHERE n > 0;
CREATE UNIQUE INDEX ON slugs ((at AT TIME ZONE zone));
CREATE TRIGGER idle BEFORE UPDATE ON slugs FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE TABLE orders (id int PRIMARY KEY, user_id int, status text, amount numeric, ratio float8, email text COLLATE blind);
CREATE VIEW open_orders AS SELECT * FROM orders WHERE status = 'open';
