package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import millrace.doctor.Doctor;
import millrace.doctor.Finding;
import millrace.doctor.Finding.Level;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code millrace doctor}. */
@Command(
        name = "doctor",
        description = "Check a database, and print the SQL that fixes each finding. It changes nothing.")
final class DoctorCommand implements Callable<Integer> {
    @Option(
            names = "--table",
            paramLabel = "NAME",
            description = "A table or view that must sync. Repeat it for more (all tables).")
    List<String> tables = new ArrayList<>();

    @Option(
            names = "--where",
            paramLabel = "SQL",
            description = "A where clause: the first is the first table's, and so on.")
    List<String> clauses = new ArrayList<>();

    @Option(names = "--sql", description = "Print a script: the fixes, with the findings as comments.")
    boolean script;

    @Mixin
    DatabaseOptions database = new DatabaseOptions();

    @Mixin
    RegionOptions region = new RegionOptions();

    @Spec
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    CommandSpec command;

    @Override
    public Integer call() {
        if (clauses.size() > tables.size()) {
            throw misconfigured("Each --where needs a --table of its own.");
        }
        List<Doctor.Wanted> shapes = IntStream.range(0, tables.size())
                .mapToObj(i -> new Doctor.Wanted(
                        tables.get(i), i < clauses.size() && !clauses.get(i).isBlank() ? clauses.get(i) : null))
                .toList();
        List<Finding> findings = Doctor.examine(database.settings(), shapes, region.settings(database));
        PrintWriter out = command.commandLine().getOut();
        findings.forEach(finding -> print(finding, out));
        long failures = count(findings, Level.FAILURE);
        out.printf(
                "%n%s%s: %d failure(s), %d warning(s).%n",
                script ? "-- " : "",
                failures == 0 ? "Millrace can run" : "Not ready",
                failures,
                count(findings, Level.WARNING));
        out.flush();
        return failures == 0 ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    private static long count(List<Finding> findings, Level level) {
        return findings.stream().filter(finding -> finding.level() == level).count();
    }

    private void print(Finding finding, PrintWriter out) {
        String label = switch (finding.level()) {
            case OK -> "ok    ";
            case WARNING -> "warn  ";
            case FAILURE -> "FAIL  ";
        };
        if (!script || finding.level() != Level.OK) {
            out.println((script ? "-- " : "") + label + Harmless.text(finding.text()));
        }
        finding.fix().forEach(statement -> out.println((script ? "" : "        ") + Harmless.sql(statement) + ";"));
    }
}
