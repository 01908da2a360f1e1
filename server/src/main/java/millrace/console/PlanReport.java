package millrace.console;

import java.util.List;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.engine.Inspector;
import millrace.engine.ViewPlan;
import org.jspecify.annotations.Nullable;

/** One view's dataflow, with the memory of each operator. */
final class PlanReport implements Report {
    private static final int MAX_QUERY_LENGTH = 50_000;
    private static final int MAX_NAMED_SHARERS = 10;

    record Plan(ViewsReport.Row view, List<String> key, long resultBytes, List<Step> steps) {}

    /** {@code sharedWith} names the first few of its {@code sharers}. */
    record Step(String description, List<Integer> inputs, long bytes, int sharers, List<String> sharedWith) {}

    private final Inspector inspector;

    PlanReport(Inspector inspector) {
        this.inspector = inspector;
    }

    @Override
    public @Nullable Object make(Parameters parameters) {
        ViewPlan plan = inspector.plan((int) parameters.number("id", Integer.MIN_VALUE, Integer.MAX_VALUE, 0));
        if (plan == null) {
            return null;
        }
        Table view = plan.status().view();
        return new Plan(
                ViewsReport.Row.of(plan.status(), MAX_QUERY_LENGTH),
                view.isNumbered()
                        ? List.of()
                        : view.primaryKey().stream().map(Column::name).toList(),
                plan.resultBytes(),
                plan.steps().stream().map(PlanReport::step).toList());
    }

    private static Step step(ViewPlan.Step step) {
        return new Step(
                Texts.clip(step.description()),
                step.inputs(),
                step.bytes(),
                step.sharedWith().size(),
                step.sharedWith().stream()
                        .sorted(Texts.BY_NAME)
                        .limit(MAX_NAMED_SHARERS)
                        .map(Texts::of)
                        .toList());
    }
}
