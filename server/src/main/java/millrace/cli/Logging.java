package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.PatternLayout;
import ch.qos.logback.classic.pattern.ClassicConverter;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;
import org.slf4j.LoggerFactory;
import org.slf4j.bridge.SLF4JBridgeHandler;

/** Sends the log to standard error. Logback finds this as a service, which spares the start an XML parser. */
public final class Logging extends ContextAwareBase implements Configurator {
    enum Threshold {
        DEBUG,
        INFO,
        WARNING,
        ERROR;

        Level level() {
            return this == WARNING ? Level.WARN : Level.valueOf(name());
        }
    }

    /** Messages quote names and values that users chose, which must not pass for lines of the log. */
    private static final class HarmlessMessage extends ClassicConverter {
        @Override
        public String convert(ILoggingEvent event) {
            return Harmless.text(String.valueOf(event.getFormattedMessage()));
        }
    }

    private static final String CONSOLE = "console";
    private static final String TIME = "%d{yyyy-MM-dd'T'HH:mm:ss.SSS'Z',UTC}";

    @Override
    public ExecutionStatus configure(LoggerContext context) {
        apply(context, Threshold.WARNING, false);
        return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
    }

    static void apply(Threshold threshold, boolean colors) {
        apply(context(), threshold, colors);
        SLF4JBridgeHandler.removeHandlersForRootLogger(); // pgjdbc writes to java.util.logging
        SLF4JBridgeHandler.install();
    }

    static LoggerContext context() {
        return (LoggerContext) LoggerFactory.getILoggerFactory();
    }

    private static void apply(LoggerContext context, Threshold threshold, boolean colors) {
        var layout = new PatternLayout();
        layout.setContext(context);
        layout.getInstanceConverterMap().put("msg", HarmlessMessage::new);
        layout.setPattern(
                TIME + (colors ? " %highlight(%-5level) %cyan(%logger{0})" : " %-5level %logger{0}") + ": %msg%n");
        layout.start();

        var encoder = new LayoutWrappingEncoder<ILoggingEvent>();
        encoder.setContext(context);
        encoder.setCharset(UTF_8);
        encoder.setLayout(layout);
        encoder.start();

        var console = new ConsoleAppender<ILoggingEvent>();
        console.setContext(context);
        console.setName(CONSOLE);
        console.setTarget("System.err");
        console.setEncoder(encoder);
        console.start();

        Logger root = context.getLogger(Logger.ROOT_LOGGER_NAME);
        root.detachAppender(CONSOLE);
        root.addAppender(console);
        // Below warnings, libraries print their settings and traffic, and with them passwords and secrets.
        root.setLevel(threshold == Threshold.ERROR ? Level.ERROR : Level.WARN);
        // These warn of each broken connection and attempt to reconnect, and what comes of those is logged once anyway.
        context.getLogger("org.apache.kafka").setLevel(Level.ERROR);
        context.getLogger("com.zaxxer.hikari").setLevel(Level.ERROR);
        context.getLogger("millrace").setLevel(threshold.level());
    }
}
