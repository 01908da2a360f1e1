package millrace.engine;

import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.Setting;
import millrace.postgres.Catalog;
import millrace.postgres.LiveViewRepair;
import millrace.postgres.TableReader;
import millrace.postgres.TableStatus;
import millrace.view.Rights;
import millrace.view.ViewCatalog;
import millrace.view.ViewDefinition;

/** Lets a front door keep views maintained, and read them without a shape. Thread-safe. */
public final class MaintainedViews {
    private final TableAllowList allowed;
    private final Availability availability;
    private final Activity activity;
    private final Catalog catalog;
    private final ViewCatalog viewCatalog;
    private final Adoption adoption;
    private final Seam seam;
    private final LiveViewRepair repair;

    MaintainedViews(
            TableAllowList allowed,
            Availability availability,
            Activity activity,
            Catalog catalog,
            ViewCatalog viewCatalog,
            Adoption adoption,
            Seam seam,
            LiveViewRepair repair) {
        this.repair = repair;
        this.allowed = allowed;
        this.availability = availability;
        this.activity = activity;
        this.catalog = catalog;
        this.viewCatalog = viewCatalog;
        this.adoption = adoption;
        this.seam = seam;
    }

    /** Whether views are following the database. */
    public boolean isStreaming() {
        return availability.isStreaming();
    }

    /** Wakes an engine that has closed its connections for want of use. */
    public void noteRequest() {
        activity.noteRequest();
    }

    /**
     * Starts a view of Postgres's as it is defined now, unless it runs already. It blocks, but not for the first load.
     *
     * @throws MillraceException if it cannot be maintained
     */
    public MaintainedView open(TableName name) {
        allowed.check(name);
        return open(false, () -> viewCatalog.resolve(name));
    }

    /** As {@link #open}, for a query whose view no one else can come to depend on. It ends when it is closed. */
    public MaintainedView openExpendable(String sql) {
        // The text is all that identifies it, and an earlier view of the same text may be bound to fewer columns.
        return open(true, () -> {
            ViewCatalog.Draft draft = viewCatalog.resolveQuery(sql + " -- " + UUID.randomUUID(), name -> {
                allowed.check(name);
                var _ = readable(name);
            });
            if (draft.versions().stream().anyMatch(Table::mirrored)) {
                throw new MillraceException(ErrorCode.NOT_SUPPORTED, "it reads rows of other regions");
            }
            // Nobody asked for this view, so its answers must not change when it takes over.
            if (viewCatalog.dependsOnScanOrder(draft)) {
                throw new MillraceException(ErrorCode.NOT_SUPPORTED, "its result depends on the order of a scan");
            }
            return draft;
        });
    }

    /**
     * Waits until this region has been sent all that the others have committed to a view's tables. It blocks.
     *
     * @return what a read must include to see it
     */
    public TableReader.View catchUp(MaintainedView view) {
        return Engine.retrying("table", _ -> {
            adoption.catchUp(availability.await(true), view.inputs());
            return catalog.now();
        });
    }

    /** Lists the live views, once those whose tables have changed are repaired. It blocks. */
    public LiveViewRepair.Outcome liveViews() {
        return repair.run(allowed::allows);
    }

    /** The columns that some tables or views have now. It blocks. */
    public List<Column> columnsOf(List<TableName> names) {
        return names.stream()
                .map(catalog::find)
                .filter(Objects::nonNull)
                .flatMap(status -> status.table().columns().stream())
                .toList();
    }

    private TableStatus readable(TableName name) {
        TableStatus status = catalog.find(name);
        MillraceException refusal = status == null ? null : status.refusal();
        if (status == null || refusal != null) {
            throw refusal != null
                    ? refusal
                    : new MillraceException(ErrorCode.UNDEFINED_TABLE, name + " does not exist");
        }
        return status;
    }

    private MaintainedView open(boolean expendable, Supplier<ViewCatalog.Draft> resolve) {
        return Engine.retrying("table", _ -> {
            Core core = availability.await(true);
            ViewCatalog.Draft draft = resolve.get();
            for (TableStatus table : draft.tables()) {
                adoption.adopt(core, table);
            }
            ViewDefinition definition = draft.definition();
            Rights rights = viewCatalog.rightsOf(definition);
            if (!rights.isOf(Stream.concat(definition.postgresViews().stream(), draft.versions().stream()))) {
                throw new Stale("a definition changed");
            }
            Set<Setting> settings = viewCatalog.settingsOf(draft);
            adoption.adopt(core, draft);
            return Seam.onEngine(core, () -> {
                ViewEntry view = core.views.find(definition.view());
                if (!definition.parts().stream()
                        .map(Table::source)
                        .allMatch(source -> view.definition.parts().stream()
                                .anyMatch(part -> part.source().equals(source)))) {
                    core.views.drop(view, "a view that it reads was replaced");
                    throw new Stale("a view that it reads was replaced");
                }
                view.pins++;
                view.expendable = expendable;
                return new MaintainedView(core, view, draft, rights, settings, seam);
            });
        });
    }
}
