package millrace.doctor;

import static millrace.doctor.Finding.failure;
import static millrace.doctor.Finding.ok;
import static millrace.doctor.Finding.warning;

import java.util.List;
import java.util.function.Consumer;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.sql.Names;

/** Checks that there are slots and WAL senders for Millrace, and that no forgotten slot is filling the disk. */
final class Slots {
    private static final String QUERY = SqlResources.read(Slots.class, "slots.sql");

    /** Raising a limit takes a restart, so it is raised by more than is needed now. */
    private static final int SPARE = 4;

    private record Slot(String name, boolean here, boolean regional, boolean active, boolean invalid, long retained) {}

    private final Session session;
    private final DatabaseSettings settings;
    private final Consumer<Finding> report;

    Slots(Session session, DatabaseSettings settings, Consumer<Finding> report) {
        this.session = session;
        this.settings = settings;
        this.report = report;
    }

    /** Says whether a WAL sender is free. Each other region reads a slot here too. */
    boolean check(int peers) {
        List<Slot> all = session.query(
                QUERY,
                row -> new Slot(
                        row.getString(1),
                        row.getBoolean(2),
                        row.getBoolean(3),
                        row.getBoolean(4),
                        row.getBoolean(5),
                        row.getLong(6)));
        List<Slot> ours = all.stream()
                .filter(slot ->
                        slot.here() && (slot.name().equals(settings.slotName()) || (peers > 0 && slot.regional())))
                .toList();
        all.forEach(slot -> judge(slot, ours.contains(slot)));
        int senders = session.query("SELECT count(*) FROM pg_stat_replication", row -> row.getInt(1))
                .getFirst();
        int reading = (int) ours.stream().filter(Slot::active).count();
        checkRoom("max_replication_slots", "replication slot", all.size(), 1 + peers - ours.size());
        return checkRoom("max_wal_senders", "WAL sender", senders, 1 + peers - reading) > 0;
    }

    private int checkRoom(String limit, String unit, int used, int needed) {
        int free = Cluster.number(session, limit) - used;
        report.accept(
                free >= needed
                        ? ok("%d %s(s) free, and Millrace needs %d more".formatted(free, unit, Math.max(needed, 0)))
                        : failure(
                                "%d %s(s) free, and Millrace needs %d. Restart Postgres after raising the limit."
                                        .formatted(free, unit, needed),
                                "ALTER SYSTEM SET %s = %d".formatted(limit, used + needed + SPARE)));
        return free;
    }

    private void judge(Slot slot, boolean ours) {
        String drop = "SELECT pg_drop_replication_slot(" + Names.literal(slot.name()) + ")";
        boolean stale =
                !slot.active() && settings.walWarningBytes() > 0 && slot.retained() >= settings.walWarningBytes();
        String retains =
                "Slot %s has no reader, and retains %d MiB of WAL. ".formatted(slot.name(), slot.retained() >> 20);
        if (slot.name().equals(settings.slotName()) && !ours) {
            report.accept(failure("Slot " + slot.name() + " belongs to another database. Set another --stream-id."));
        } else if (slot.invalid()) {
            report.accept(warning(
                    "Postgres has invalidated slot " + slot.name() + ". "
                            + (ours
                                    ? "Millrace will replace it, and every client will refetch."
                                    : "Nothing can read it again."),
                    drop));
        } else if (stale && ours) {
            report.accept(warning(retains + "Start Millrace, or uninstall it."));
        } else if (stale) {
            report.accept(warning(retains + "Drop it only if its reader is gone for good.", drop));
        } else if (ours && slot.active() && !slot.regional()) {
            report.accept(ok("Slot " + slot.name() + " has a reader, which another instance would wait for"));
        }
    }
}
