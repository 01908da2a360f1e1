package millrace.gateway;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import millrace.catalog.Column;
import millrace.engine.MaintainedView;
import millrace.engine.ViewSubscription;
import millrace.error.MillraceException;
import millrace.gateway.relay.StatementFailure;
import millrace.gateway.relay.Turn;
import millrace.pgwire.Backend;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.postgres.AccessCatalog;
import millrace.postgres.DatabaseException;
import millrace.postgres.TableReader;
import millrace.sql.Command;
import millrace.sql.Mentions;
import millrace.types.PgType;
import millrace.types.Types;
import millrace.view.Rights;
import org.jspecify.annotations.Nullable;

/** Starts each {@code SUBSCRIBE}. */
final class Subscriptions {
    private static final PgType LSN = new PgType.Scalar(3220, Types.CATALOG, "pg_lsn");
    private static final Duration LOOK_INTERVAL = Duration.ofMillis(250);
    private static final int MAX_REOPENINGS = 5;

    private final LiveViews liveViews;
    private final AccessCatalog catalog;

    Subscriptions(LiveViews liveViews, AccessCatalog catalog) {
        this.liveViews = liveViews;
        this.catalog = catalog;
    }

    Answer start(Command.Subscribe command, Call call) {
        boolean outside = call.turn.isOutsideTransaction();
        LiveView live = liveViews.named(command.name(), call);
        // psql shows a result only once it has ended, but prints a copy as it comes.
        boolean copy = command.copy() || (call.turn.isSimple() && call.client.isPsql());
        Message description = copy ? null : call.describeCommand();
        long role = Long.parseLong(Objects.requireNonNull(
                call.query("SELECT oid FROM pg_catalog.pg_roles WHERE rolname OPERATOR(pg_catalog.=) CURRENT_USER")
                        .getFirst()
                        .getFirst()));

        Kept kept = LiveViews.awaitReady(live, call.turn);
        Probe probe = probe(command, call, live, kept);
        for (int left = MAX_REOPENINGS; !probe.unchanged(); left--) {
            if (left == 0) {
                throw new StatementFailure(
                        "40001", "the live view has changed since this statement began: subscribe again");
            }
            live.reopen();
            call.turn.await(live.attempt());
            kept = LiveViews.awaitReady(live, call.turn);
            probe = probe(command, call, live, kept);
        }
        if (!probe.permitted()) {
            throw LiveViews.denied(live);
        }
        MaintainedView view = kept.view();
        RowEncoder encoder = encoder(view, probe, call, description);
        release(call, outside);
        var cursor = new SubscriptionCursor(
                subscribe(
                        view,
                        view.spansRegions() ? liveViews.catchUp(view) : probe.now(),
                        command.snapshot(),
                        call.turn),
                view.table().width(),
                command.progress(),
                copy ? encoder::copyRow : encoder::dataRow,
                new Recheck(live, view, role));
        return description == null
                ? new Answer.CopyOut(view.table().width() + 2, cursor)
                : new Answer.Rows(description, cursor);
    }

    private static Probe probe(Command.Subscribe command, Call call, LiveView live, Kept kept) {
        var mentions = new Mentions(List.of(command.name()), Set.of(), Set.of(), Set.of(), Set.of());
        return Probe.of(
                call, kept.view().rights(), mentions, List.of(live.listing().oid()), List.of());
    }

    private static RowEncoder encoder(MaintainedView view, Probe probe, Call call, @Nullable Message description) {
        if (!probe.printsAlike()) {
            throw new StatementFailure(
                    "0A000",
                    "SUBSCRIBE needs client_encoding UTF8, DateStyle ISO, bytea_output hex, extra_float_digits above 0 "
                            + "and an IntervalStyle other than sql_standard");
        }
        if (!probe.display().allows(view.settings())) {
            throw new StatementFailure(
                    "0A000",
                    "this live view's rows depend on the session's settings, and Millrace has them only for "
                            + "TimeZone UTC, DateStyle 'ISO, DMY' and IntervalStyle iso_8601");
        }
        List<PgType> types = Stream.concat(
                        Stream.of(LSN, Types.INT4),
                        view.table().columns().stream().map(Column::type))
                .toList();
        if (description != null && Backend.columnTypes(description).length != types.size()) {
            throw new StatementFailure(
                    "40001", "the live view has changed since this statement began: subscribe again");
        }
        boolean[] binary = (description == null ? Portal.Binding.NONE : call.binding).binaryResults(types.size());
        RowEncoder encoder = RowEncoder.equivalent(types, binary, probe.display());
        if (encoder == null) {
            throw new StatementFailure("0A000", "a column of this live view can be subscribed to only in text format");
        }
        return encoder;
    }

    /** The stand-in's portal holds a snapshot, which would keep vacuum back for as long as the subscription lasts. */
    private static void release(Call call, boolean outsideTransaction) {
        if (call.portal != null) {
            List<Message> close = List.of(Frontend.close(Frontend.PORTAL, call.portal.name));
            var _ = outsideTransaction ? call.turn.commit(close) : call.turn.ask(close);
        }
    }

    private static ViewSubscription subscribe(
            MaintainedView view, TableReader.View after, boolean withRows, Turn turn) {
        while (true) {
            ViewSubscription subscription = view.subscribe(after, withRows, LOOK_INTERVAL);
            if (subscription != null) {
                return subscription;
            }
            MillraceException ending = view.ending();
            if (ending != null) {
                throw ending;
            }
            turn.await(new CompletableFuture<Boolean>()
                    .completeOnTimeout(true, LOOK_INTERVAL.toMillis(), TimeUnit.MILLISECONDS));
        }
    }

    /** Asks on a connection of Millrace's, since a session in a long transaction can miss a REVOKE. */
    private final class Recheck implements Runnable {
        private final LiveView live;
        private final MaintainedView view;
        private final long role;
        private Rights rights;

        Recheck(LiveView live, MaintainedView view, long role) {
            this.live = live;
            this.view = view;
            this.role = role;
            rights = view.rights();
        }

        @Override
        public void run() {
            try {
                if (!catalog.holds(rights.of(role) + " AND " + rights.stamp().isCurrent())) {
                    rights = new Rights(view.definition(), catalog);
                    if (!catalog.holds(rights.of(role))) {
                        throw LiveViews.denied(live);
                    }
                }
            } catch (DatabaseException e) {
                throw e.forUser();
            }
        }
    }
}
