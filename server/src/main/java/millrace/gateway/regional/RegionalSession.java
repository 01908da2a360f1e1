package millrace.gateway.regional;

import java.util.List;
import java.util.function.Predicate;
import millrace.gateway.relay.Line;
import millrace.gateway.relay.Operator;
import millrace.pgwire.Backend;
import millrace.pgwire.Fields;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.region.relay.BackendWatch;
import org.jspecify.annotations.Nullable;

/**
 * One session's way to its backend. It takes the client's requests a {@link Batch} at a time, so it knows the state of
 * the transaction that each starts in. The batch's ReadyForQuery waits until:
 *
 * <ol>
 *   <li>other regions have ended what this one has, so that the client can read its writes anywhere;
 *   <li>there is to be no other try;
 *   <li>the isolation level is known;
 *   <li>the node has read any schema change that has committed.
 * </ol>
 *
 * None of that costs a local read anything.
 */
final class RegionalSession implements Operator {
    /** Of the statement and the portal that this makes for a moment. */
    static final String OWN = "millrace_region_request";

    private static final Message SUSPECTED_DEADLOCK = Backend.withNewErrorField(
            Backend.error(
                    Retries.LOST_RACE,
                    "canceling statement: it has waited for a lock for longer than the region timeout, "
                            + "and may be in a deadlock across regions"),
            'H',
            "Run the transaction again.");

    final Line line;
    final SessionCatalog catalog;
    final Transaction transaction;
    final ExtendedQueries extended;
    final Upserts upserts;
    Batch batch;

    private final RegionalPort port;
    private final BackendWatch watch;
    private final Predicate<String> readable;
    private long plannedVersion;
    private boolean between;

    RegionalSession(RegionalPort port, Line line, BackendWatch watch, Predicate<String> readable) {
        this.port = port;
        this.line = line;
        this.watch = watch;
        this.readable = readable;
        catalog = new SessionCatalog(port, line);
        transaction = new Transaction(line, watch);
        batch = new Batch(line, false, newRetries(), 0);
        extended = new ExtendedQueries(this);
        upserts = new Upserts(this);
    }

    static List<Message> running(String sql) {
        return Frontend.running(OWN, sql);
    }

    /** Null for a text that cannot be read for certain. */
    @Nullable
    String read(Fields body) {
        try {
            String text = body.string();
            return readable.test(text) ? text : null;
        } catch (IllegalStateException malformed) {
            return null;
        }
    }

    @Override
    public void loggedIn() {
        finish();
    }

    @Override
    public void request(Message message) {
        if (between) {
            begin(newRetries());
        }
        batch.add(message);
        switch (message.type()) {
            case 'Q' -> {
                batch.replaces("");
                extended.forgetUnnamed();
                new SimpleQuery(this, message).run();
            }
            case 'S', 'F' -> {
                if (message.type() == 'F') {
                    runs(Plan.OWN);
                }
                line.send(message, null, reply -> reply.type() == 'E' ? failed(reply) : reply);
                line.await(this::ended);
            }
            case 'H' -> flush(message);
            default -> extended.request(message);
        }
    }

    private Retries newRetries() {
        return new Retries(line, port.topology.settings().timeout());
    }

    /** Under one snapshot a 40001 is Postgres's own, and the client's to handle. */
    private void begin(Retries retries) {
        between = false;
        plannedVersion = catalog.planner().version();
        batch = new Batch(line, line.status() == 'I' && !transaction.holdsSnapshot(), retries, watch.misses());
    }

    /** Some drivers wait for a statement's description before they bind it. What follows can still be run again. */
    private void flush(Message message) {
        boolean restarts = batch.isRepeatable() && batch.isOnlyPreparation();
        batch.forgoRetry();
        line.send(message);
        if (restarts) {
            line.await(() -> {
                if (!line.isSkipping()) {
                    begin(newRetries());
                    batch.continues();
                }
            });
        }
    }

    /** Comes before the request that runs it is sent. */
    void runs(Plan plan) {
        batch.runs(plan, upserts.areIn(plan));
        transaction.runs(plan);
        catalog.runs(plan);
    }

    /** Gives the error for the client. */
    Message failed(Message error) {
        batch.failure = Backend.errorField(error, 'C');
        if (batch.failure.equals("57014") && watch.takeDeadlockSuspicion() && !batch.retries.isCancelled()) {
            batch.failure = Retries.LOST_RACE;
            batch.suspectsDeadlock = true;
            return SUSPECTED_DEADLOCK;
        }
        return error;
    }

    /** The backend has answered the batch's last request. */
    void ended() {
        if (line.isReady()) {
            line.await(watch.settled(), this::repeatOrFinish);
        }
    }

    private void repeatOrFinish() {
        String failure = batch.failure;
        if (failure.isEmpty() || !batch.isRepeatable()) {
            finish();
        } else if (failure.startsWith("42") || failure.equals("0A000")) {
            // The text may have been rewritten for tables that another region's port has just changed.
            line.await(port.refresh(), () -> {
                if (port.planner().version() > plannedVersion) {
                    repeat();
                } else {
                    finish();
                }
            });
        } else {
            batch.retries.after(failure, batch.hasUpsert(), this::repeat, this::finish);
        }
    }

    private void repeat() {
        settle(() -> {
            batch.repeat();
            begin(batch.retries);
        });
    }

    private void finish() {
        if (batch.searches > 0) {
            long hits = batch.searches - (watch.misses() - batch.missesBefore);
            port.topology.metrics().localHits.increment((double) Math.max(0, hits));
        }
        settle(() -> {
            between = true;
            line.ready();
        });
    }

    private void settle(Runnable then) {
        if (line.status() == 'I') {
            extended.forgetPortals();
        }
        transaction.settle(() -> catalog.settle(then));
    }

    @Override
    public void cancelled() {
        batch.retries.cancel();
    }

    @Override
    public void closed() {
        watch.close();
    }
}
