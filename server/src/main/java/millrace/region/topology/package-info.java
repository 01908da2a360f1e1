/**
 * What every part of a node knows of the regions: their names, their tables, how to reach them and whether they
 * answer. Read {@link Topology} first.
 */
@NullMarked
package millrace.region.topology;

import org.jspecify.annotations.NullMarked;
