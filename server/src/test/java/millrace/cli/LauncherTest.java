package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the launcher as the archive has it, beside a jar that leads to the classes under test. */
class LauncherTest {
    @TempDir
    Path dir;

    @BeforeEach
    void install() throws IOException {
        Files.copy(Path.of("../millrace"), dir.resolve("millrace"));
        var manifest = new Manifest();
        Attributes main = manifest.getMainAttributes();
        main.put(Attributes.Name.MANIFEST_VERSION, "1.0");
        main.put(Attributes.Name.MAIN_CLASS, Main.class.getName());
        main.put(
                Attributes.Name.CLASS_PATH,
                Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                        .map(entry -> Path.of(entry).toUri().toASCIIString())
                        .collect(Collectors.joining(" ")));
        new JarOutputStream(Files.newOutputStream(dir.resolve("millrace.jar")), manifest).close();
    }

    @Test
    void argumentsKeepTheirLettersWithNoLocale() throws IOException {
        assertThat(run("serve --read-timeout \"$(printf 'caf\\303\\251')\"")).contains("'caf\u00e9' is not a duration");
    }

    @Test
    void aFileThatTakesNoOutputIsAFailure() throws IOException {
        assertThat(run("--version 1<millrace.jar")).contains("Cannot write the output", "status 1");
    }

    /** Gives the standard error and the status. The environment is as bare as that of cron. */
    private String run(String arguments) throws IOException {
        var builder = new ProcessBuilder("sh", "-c", "sh millrace " + arguments + "; echo status $?")
                .directory(dir.toFile())
                .redirectErrorStream(true);
        builder.environment().keySet().retainAll(List.of("PATH"));
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        try (var output = builder.start().getInputStream()) {
            return new String(output.readAllBytes(), UTF_8);
        }
    }
}
