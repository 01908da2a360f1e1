-- Ids below 10 are in the east, those below 20 in the west, and the rest in asia.
INSERT INTO users SELECT i, nullif('u' || i, 'u8'), i % 4, nullif(i * 7 % 33, 2), (ARRAY['east', 'west', 'asia'])[i / 10 + 1]
FROM generate_series(0, 29) i;
INSERT INTO posts SELECT i, nullif(CASE WHEN i < 5 THEN i ELSE i * 5 % 34 END, 1), 't' || i % 3, (ARRAY['east', 'west', 'asia'])[i / 10 + 1]
FROM generate_series(0, 29) i;
INSERT INTO seats SELECT i / 5, 's' || i % 5, i, (ARRAY['east', 'west', 'asia'])[i / 10 + 1] FROM generate_series(0, 29) i;
INSERT INTO "Odd ""one""" SELECT ('00000000-0000-0000-0000-0000000000' || to_char(i, 'FM00'))::uuid, 'c' || i, i / 2.0,
    date '2020-01-01' + i, 'a' || i, (ARRAY['east', 'west', 'asia'])[i / 10 + 1]
FROM generate_series(0, 29) i;
INSERT INTO accounts (id, name, closed, handle, _region)
SELECT i, 'Name' || i, i % 2 = 1, 'h' || i / 2, (ARRAY['east', 'west', 'asia'])[i / 10 + 1] FROM generate_series(0, 29) i;
INSERT INTO homed VALUES ('east', 1, 0), ('west', 15, 0), ('asia', 25, 0);
INSERT INTO slugs VALUES ('e', '2020-01-01 12:00', 'UTC', 0, 'east'), ('w', '2020-01-02 12:00', 'UTC', 0, 'west');
INSERT INTO path SELECT i, i, (ARRAY['east', 'west', 'asia'])[i / 10 + 1] FROM generate_series(0, 29) i;
INSERT INTO orders SELECT i, nullif(CASE WHEN i < 5 THEN i ELSE i * 3 % 32 END, 4), CASE WHEN i % 2 = 0 THEN 'open' END, i / 2.0, i / 2.0, 'U' || i
FROM generate_series(0, 29) i;
