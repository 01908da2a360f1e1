package millrace.engine;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.engine.EngineSettings.OnAddColumn;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.Catalog;
import millrace.postgres.Database;
import millrace.postgres.PostgresOracle;
import millrace.shape.ShapeDefinition;
import millrace.shape.ShapeFeed;
import millrace.shape.ShapeKey;
import millrace.shape.ShapeRequest;
import millrace.shape.ShapeRequest.Moves;
import millrace.shape.Subset;
import millrace.shape.SubsetQuery;
import millrace.shape.SubsetRequest;
import millrace.view.ViewCatalog;
import org.jspecify.annotations.Nullable;

/**
 * Resolves clients' requests to shapes. All but {@link #find} block, on worker threads.
 *
 * <p>A request is first tried against the engine's version of its table, which costs no query. If that does not fit, or
 * proves {@link Stale}, it is tried again with {@code fresh} set, against the catalog.
 */
final class ShapeRequests {
    private static final Duration FIRST_CHUNK_PATIENCE = Duration.ofSeconds(30);

    private final Availability availability;
    private final TableAllowList allowed;
    private final OnAddColumn onAddColumn;
    private final Moves defaultMoves;
    private final Database database;
    private final Catalog catalog;
    private final PostgresOracle oracle;
    private final Adoption adoption;
    private final ViewCatalog viewCatalog;
    private final Subsets subsets;

    private record Resolved(ShapeDefinition definition, Resolution resolution) {}

    ShapeRequests(
            EngineSettings settings,
            Availability availability,
            Database database,
            Catalog catalog,
            Adoption adoption,
            Seam seam) {
        this.availability = availability;
        this.database = database;
        this.catalog = catalog;
        this.adoption = adoption;

        allowed = new TableAllowList(settings.tables());
        onAddColumn = settings.onAddColumn();
        defaultMoves = settings.moves();
        oracle = new PostgresOracle(database);
        viewCatalog = new ViewCatalog(database, catalog);
        subsets = new Subsets(seam, oracle);
    }

    @Nullable
    ShapeFeed find(ShapeRequest request, String handle, boolean live) {
        Core core = availability.core();
        ShapeEntry entry = core == null ? null : core.shapes.bySpelling(request, handle);
        if (entry == null || !stillServes(entry, live)) {
            return null;
        }
        entry.lastUsedNanos = System.nanoTime();
        return entry.shape.feed(handle);
    }

    private boolean stillServes(ShapeEntry entry, boolean live) {
        return !entry.superseded || live || onAddColumn == OnAddColumn.KEEP;
    }

    private static boolean means(ShapeKey key, ShapeEntry entry) {
        return entry.superseded
                ? entry.shape.key().isGenerationOf(key)
                : entry.shape.key().equals(key);
    }

    ShapeFeed open(ShapeRequest request, @Nullable String handle, boolean live, boolean fresh)
            throws InterruptedException {
        TableName name = allowedName(request);
        Core core = availability.await(false);
        ShapeEntry entry = named(core, handle);
        if (entry != null && listedEveryColumn(core, name, request, entry)) {
            return serve(core, request, entry, handle);
        }
        Resolved resolved = resolve(core, name, request, fresh);
        ShapeDefinition definition = resolved.definition();
        if (resolved.resolution().needsAdoption()) {
            streaming(core);
            resolved.resolution().adopt(definition.tablesRead(), adoption);
        }
        if (entry == null || entry.dropped || !means(definition.key(), entry) || !stillServes(entry, live)) {
            entry = core.shapes.byKey(definition.key());
        }
        if (entry == null) {
            Headroom.requireForShape();
            core.housekeeper.budget.requireRoom();
            adoption.catchUp(core, definition.tablesRead());
            awaitViews(core, definition);
            entry = Seam.onEngine(streaming(core), () -> ShapeLoader.create(core, definition));
        }
        return serve(core, request, entry, handle);
    }

    /** A table with no key must be selected whole, but a shape that listed all its columns outlives a new one. */
    private boolean listedEveryColumn(Core core, TableName name, ShapeRequest request, ShapeEntry entry) {
        Table table = entry.table.version;
        ShapeKey key = entry.shape.key();
        if (!table.isKeyless() || key.allColumns() || !table.name().equals(name)) {
            return false;
        }
        try {
            return ShapeDefinition.bind(request, table.narrowedTo(key.columns()), environment(resolution(core, false)))
                    .key()
                    .equals(key);
        } catch (MillraceException | Stale e) {
            return false;
        }
    }

    private static @Nullable ShapeEntry named(Core core, @Nullable String handle) {
        ShapeEntry entry = handle == null ? null : core.shapes.byHandle(handle);
        return entry == null || handle == null || entry.shape.feed(handle) == null ? null : entry;
    }

    private static ShapeFeed serve(Core core, ShapeRequest request, ShapeEntry entry, @Nullable String handle)
            throws InterruptedException {
        Waits.await(entry.readable(), FIRST_CHUNK_PATIENCE, "the shape's first rows");
        core.shapes.noteSpelling(request, entry);
        entry.lastUsedNanos = System.nanoTime();
        ShapeFeed own = handle == null ? null : entry.shape.feed(handle);
        return own == null ? entry.shape.newestFeed() : own;
    }

    /** A reader can start only where its view has rows to start from. */
    private static void awaitViews(Core core, ShapeDefinition definition) throws InterruptedException {
        for (Table table : definition.tablesRead()) {
            if (table.view() != null) {
                Waits.await(
                        Seam.onEngine(core, () -> core.views.find(table)).ready,
                        FIRST_CHUNK_PATIENCE,
                        "the view's first load");
            }
        }
    }

    private TableName allowedName(ShapeRequest request) {
        TableName name = ShapeDefinition.tableName(request.table());
        allowed.check(name);
        return name;
    }

    @SuppressWarnings("ReferenceEquality")
    private Core streaming(Core core) throws InterruptedException {
        if (availability.await(true) != core) {
            throw new Stale("the engine restarted");
        }
        return core;
    }

    /** Checks the request before anything is published, so that a bad one alters no table. */
    private Resolved resolve(Core core, TableName name, ShapeRequest request, boolean fresh) {
        if (!fresh) {
            try {
                return bind(request, name, resolution(core, false));
            } catch (MillraceException e) {
                if (e.code() == ErrorCode.SYNTAX_ERROR) {
                    throw e;
                }
                // It may name a table that is not tracked yet, or a column that was added a moment ago.
            } catch (Stale e) {
                // Likewise a subquery.
            }
        }
        return bind(request, name, resolution(core, true));
    }

    private Resolution resolution(Core core, boolean fresh) {
        return new Resolution(core, allowed, catalog, viewCatalog, fresh);
    }

    private Resolved bind(ShapeRequest request, TableName name, Resolution tables) {
        return new Resolved(ShapeDefinition.bind(request, tables.own(name), environment(tables)), tables);
    }

    private ShapeDefinition.Environment environment(Resolution tables) {
        return new ShapeDefinition.Environment(tables, oracle, database.replicatesGeneratedColumns(), defaultMoves);
    }

    Subset subset(ShapeFeed shape, ShapeRequest request, SubsetRequest subset, boolean fresh)
            throws IOException, InterruptedException {
        Core core = availability.await(true);
        if (fresh) {
            Resolution resolution = resolution(core, true);
            resolution.adopt(List.of(resolution.own(allowedName(request))), adoption);
        }
        ShapeEntry entry = core.shapes.byHandle(shape.handle());
        if (entry == null) {
            throw new MillraceException(ErrorCode.UNAVAILABLE, "The shape has just been dropped.");
        }
        Table table = entry.table.version;
        SubsetQuery query;
        try {
            query = SubsetQuery.bind(request, subset, table, oracle);
        } catch (MillraceException e) {
            throw fresh || e.code() != ErrorCode.UNDEFINED_COLUMN ? e : new Stale(e.getMessage());
        }
        return subsets.run(core, entry, table, query);
    }

    boolean delete(@Nullable ShapeRequest request, @Nullable String handle) throws InterruptedException {
        Core core = availability.await(false);
        ShapeEntry named = named(core, handle);
        ShapeEntry entry = named;
        if (request != null) {
            ShapeKey key = resolve(core, allowedName(request), request, false)
                    .definition()
                    .key();
            if (named != null && !means(key, named)) {
                throw new MillraceException(ErrorCode.INVALID_PARAMETER, "The handle is another shape definition's")
                        .in("handle");
            }
            entry = handle == null ? core.shapes.byKey(key) : named;
        }
        return entry != null && drop(core, entry);
    }

    private static boolean drop(Core core, ShapeEntry entry) throws InterruptedException {
        CompletableFuture<Void> gone = Seam.onEngine(core, () -> core.shapes.drop(entry, new Stale("it was deleted")));
        Waits.await(gone, Seam.PATIENCE, "the disk");
        return true;
    }
}
