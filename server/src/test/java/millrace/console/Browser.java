package millrace.console;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.security.auth.module.UnixSystem;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.logging.Level;
import java.util.stream.Stream;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;
import org.openqa.selenium.logging.LoggingPreferences;
import org.openqa.selenium.remote.RemoteWebDriver;

/** Headless Chromium and its driver, both from the PATH. Selenium's own manager, which downloads them, is left out. */
final class Browser implements AutoCloseable {
    /** A folder for {@link #photograph}, if it is set. */
    private static final String SCREENSHOTS = System.getProperty("millrace.screenshots");

    private final ChromeDriverService service;
    final RemoteWebDriver driver;

    Browser() throws IOException {
        var logs = new LoggingPreferences();
        logs.enable(LogType.BROWSER, Level.WARNING);
        logs.enable(LogType.PERFORMANCE, Level.ALL);
        var options = new ChromeOptions();
        options.setCapability("goog:loggingPrefs", logs);
        options.setBinary(onPath("chromium", "chromium-browser"));
        options.addArguments(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--window-size=1360,1000");
        if (new UnixSystem().getUid() == 0) {
            options.addArguments("--no-sandbox");
        }
        service = new ChromeDriverService.Builder()
                .usingDriverExecutable(onPath("chromedriver"))
                .build();
        service.start();
        try {
            driver = new RemoteWebDriver(service.getUrl(), options, /* enableTracing= */ false);
        } catch (RuntimeException e) {
            stopService();
            throw e;
        }
    }

    private static File onPath(String... names) {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .flatMap(dir -> Stream.of(names).map(name -> new File(dir, name)))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(
                        names[0] + " is not on the PATH. On Debian: apt-get install chromium chromium-driver"));
    }

    /** The text of each visible element that a selector matches. */
    List<String> texts(String selector) {
        var found = (List<?>) driver.executeScript(
                "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.textContent)",
                selector);
        return found.stream().map(String::valueOf).toList();
    }

    void awaitText(String selector, String text) {
        eventually(() -> assertThat(texts(selector)).as(selector).anyMatch(each -> each.contains(text), text));
    }

    /** Clicks the first match that holds the text, once there is one. */
    void click(String selector, String text) {
        eventually(() -> {
            try {
                driver.findElements(By.cssSelector(selector)).stream()
                        .filter(element -> element.getText().contains(text))
                        .findFirst()
                        .orElseThrow(() -> new AssertionError("no " + selector + " holds " + text))
                        .click();
            } catch (WebDriverException replacedMeanwhile) {
                throw new AssertionError(replacedMeanwhile);
            }
        });
    }

    /** Replaces a field's text by typing. */
    void type(String selector, CharSequence... keys) {
        awaitText(selector, "");
        WebElement field = driver.findElement(By.cssSelector(selector));
        field.clear();
        field.sendKeys(keys);
    }

    void press(Keys key) {
        driver.switchTo().activeElement().sendKeys(key);
    }

    /** The warnings and errors in its console since the last call. */
    List<String> takeErrors() {
        return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
                .map(LogEntry::getMessage)
                .toList();
    }

    /** The URLs that pages have asked for since the last call. */
    List<String> takeRequests() {
        return driver.manage().logs().get(LogType.PERFORMANCE).getAll().stream()
                .map(entry -> ConsoleFixture.parse(entry.getMessage()).get("message"))
                .filter(event -> event.get("method").asText().equals("Network.requestWillBeSent"))
                .map(event -> event.at("/params/request/url").asText())
                .toList();
    }

    void photograph(String name) throws IOException {
        if (SCREENSHOTS != null) {
            Files.write(Path.of(SCREENSHOTS, name + ".png"), driver.getScreenshotAs(OutputType.BYTES));
        }
    }

    @Override
    public void close() {
        try {
            driver.quit();
        } finally {
            stopService();
        }
    }

    /** Closing the service alone leaves chromedriver running. */
    private void stopService() {
        service.stop();
        service.close();
    }
}
