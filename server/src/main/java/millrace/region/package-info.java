/**
 * Makes the Postgres of each region one part of a database whose rows live near their users.
 *
 * <p>Postgres plans and runs every statement. A regional table is partitioned by region, and its foreign partitions
 * lead to the relay of this node. The protocols for keys, moves and markers are SQL, in this package's resources. Read
 * {@link Regions} first, then {@code schema.sql}.
 */
@NullMarked
package millrace.region;

import org.jspecify.annotations.NullMarked;
