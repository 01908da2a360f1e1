/**
 * Makes each schema change reach every region or none.
 *
 * <p>The Java here only cuts a statement into a plan, and knows no catalog. SQL does the rest, in the client's
 * transaction, and trusts nothing in the plan. Read {@link DdlTranslator} first, then {@code run.sql}.
 */
@NullMarked
package millrace.region.ddl;

import org.jspecify.annotations.NullMarked;
