/**
 * Examines a database for what would stop or slow Millrace, and gives the SQL that mends it.
 *
 * <p>Nothing here changes the database. Read {@link millrace.doctor.Doctor} first.
 */
@NullMarked
package millrace.doctor;

import org.jspecify.annotations.NullMarked;
