package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KafkaOptionsTest {
    @Test
    void aFileFromAWindowsEditorIsReadWholeOrRefused(@TempDir Path dir) throws IOException {
        var options = new KafkaOptions();
        options.brokers = "127.0.0.1:0";
        String text = "security.protocol=SSL\r\nclient.rack=Z\u00fcrich\r\n";
        options.config = Files.writeString(dir.resolve("client.properties"), "\uFEFF" + text);
        assertThat(options.settings("default").properties())
                .containsOnly(entry("security.protocol", "SSL"), entry("client.rack", "Z\u00fcrich"));

        Files.writeString(options.config, text, UTF_16);
        assertThatThrownBy(() -> options.settings("default")).hasMessageContaining("in UTF-8");
    }
}
