-- A hundred users in each region, with a post each. The primary region has the first hundred, and west the second.
CREATE TABLE users (
    id int PRIMARY KEY,
    email text NOT NULL UNIQUE,
    visits int NOT NULL DEFAULT 0
) LOCALITY REGIONAL BY ROW;

CREATE TABLE posts (
    id int PRIMARY KEY,
    user_id int NOT NULL REFERENCES users,
    title text NOT NULL
) LOCALITY REGIONAL BY ROW;

CREATE TEMPORARY TABLE homes ON COMMIT DROP AS
SELECT region, row_number() OVER (ORDER BY region <> 'east', region <> 'west', region, n) AS id
FROM unnest(millrace_region.regions()) region, generate_series(1, 100) n;

INSERT INTO users (id, email, _region) SELECT id, 'user' || id || '@example.com', region FROM homes;

INSERT INTO posts (id, user_id, title, _region) SELECT id, id, 'Greetings from ' || region, region FROM homes;
