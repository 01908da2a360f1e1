package millrace;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LayeringTest {
    /** A package may use only those in the layers before its own. */
    private static final List<List<String>> LAYERS = List.of(
            List.of("error", "metrics"),
            List.of("types"),
            List.of("sql"),
            List.of("catalog"),
            List.of("expression"),
            List.of("change"),
            List.of("pgwire"),
            List.of("postgres"),
            List.of("log"),
            List.of("subquery"),
            List.of("filter"),
            List.of("plan"),
            List.of("dataflow"),
            List.of("view"),
            List.of("shape"),
            List.of("engine"),
            List.of("push", "region", "kafka"),
            List.of("console"),
            List.of("doctor", "http", "gateway"),
            List.of("cli"));

    private static final JavaClasses SOURCE = new ClassFileImporter()
            .withImportOption(location -> !location.contains("/test-classes/"))
            .withImportOption(new ImportOption.DoNotIncludeJars())
            .importPackages("millrace");

    @Test
    void everyPackageHasALayer() {
        classes()
                .should()
                .resideInAnyPackage(LAYERS.stream()
                        .flatMap(List::stream)
                        .map(name -> "millrace." + name + "..")
                        .toArray(String[]::new))
                .check(SOURCE);
    }

    @Test
    void packagesUseOnlyEarlierLayers() {
        for (List<String> layer : LAYERS) {
            for (String name : layer) {
                noClasses()
                        .that()
                        .resideInAPackage("millrace." + name + "..")
                        .should()
                        .dependOnClassesThat(describe(
                                "are in another package of the same or a later layer",
                                (JavaClass used) ->
                                        !packageOf(used).equals(name) && layerOf(packageOf(used)) >= layerOf(name)))
                        .allowEmptyShould(true)
                        .check(SOURCE);
            }
        }
    }

    @Test
    void noPackagesFormACycle() {
        slices().matching("millrace.(**)").should().beFreeOfCycles().check(SOURCE);
    }

    private static String packageOf(JavaClass type) {
        String[] path = type.getPackageName().split("\\.", -1);
        return path.length > 1 && path[0].equals("millrace") ? path[1] : "";
    }

    private static int layerOf(String name) {
        return IntStream.range(0, LAYERS.size())
                .filter(layer -> LAYERS.get(layer).contains(name))
                .findFirst()
                .orElse(-1);
    }
}
