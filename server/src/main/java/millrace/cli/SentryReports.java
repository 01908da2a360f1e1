package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import io.sentry.Sentry;
import io.sentry.SentryOptions;
import io.sentry.logback.SentryAppender;
import java.net.URI;

/** Sends what is logged as an error to Sentry. */
final class SentryReports implements AutoCloseable {
    private final Logger root = Logging.context().getLogger(Logger.ROOT_LOGGER_NAME);
    private final SentryAppender appender = new SentryAppender();

    private SentryReports() {}

    static SentryReports start(URI dsn, String instance) {
        if (dsn.getUserInfo() == null || dsn.getPath().length() < 2) {
            throw misconfigured("--sentry-dsn must have the form https://key@host/project.");
        }
        var options = new SentryOptions();
        options.setDsn(dsn.toString());
        options.setRelease("millrace@" + Main.VERSION);
        options.setServerName(instance);
        options.setEnableShutdownHook(false); // It would stop before the engine has had its say.

        var reports = new SentryReports();
        reports.appender.setContext(Logging.context());
        reports.appender.setOptions(options);
        reports.appender.setMinimumEventLevel(Level.ERROR);
        reports.appender.start();
        reports.root.addAppender(reports.appender);
        return reports;
    }

    @Override
    public void close() {
        root.detachAppender(appender);
        Sentry.close();
    }
}
