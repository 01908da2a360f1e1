package millrace.console;

import static millrace.console.ConsoleFixture.MARKUP;
import static millrace.console.ConsoleFixture.MEMBERSHIP;
import static millrace.console.ConsoleFixture.ODD_PUSHED;
import static millrace.console.ConsoleFixture.ODD_TABLE;
import static millrace.console.ConsoleFixture.ODD_VIEW;
import static millrace.console.ConsoleFixture.SECRET;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import millrace.engine.StorageSettings;
import millrace.region.topology.SlowLink;
import millrace.testing.TestRegions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

/** The console in headless Chromium. {@code -Dmillrace.screenshots=DIR} keeps a picture of each page. */
@Tag("long")
class ConsoleBrowserTest {
    private static Browser browser;

    private ConsoleFixture console;
    private String address;

    @BeforeAll
    static void startBrowser() throws IOException {
        browser = new Browser();
    }

    @AfterAll
    static void stopBrowser() {
        browser.close();
    }

    @BeforeEach
    void start() {
        console = new ConsoleFixture();
        address = console.server.base() + "/console";
        browser.takeErrors();
        browser.takeRequests();
    }

    /** Also holds every test to the console's own address, with no secret in any URL. */
    @AfterEach
    void stop() throws IOException {
        List<String> errors = browser.takeErrors();
        browser.driver.get("about:blank");
        console.close();
        assertThat(errors).isEmpty();
        assertThat(browser.takeRequests())
                .filteredOn(url -> !url.startsWith("data:"))
                .isNotEmpty()
                .allSatisfy(url -> assertThat(url).startsWith(address).doesNotContain("same", "secret"));
    }

    @Test
    void nothingShowsUntilTheSecretIsGivenAndATabRemembersIt() throws IOException {
        browser.driver.get(address);
        browser.type("#secret", "guess", Keys.ENTER);
        browser.awaitText("#refusal", "not this server’s secret");
        browser.photograph("sign-in");
        assertThat(browser.takeRequests())
                .filteredOn(url -> url.contains("/api/"))
                .containsOnly(address + "/api/session");

        browser.type("#secret", SECRET, Keys.ENTER);
        browser.awaitText("#health", "Streaming");
        browser.driver.navigate().refresh();
        browser.awaitText("#health", "Streaming");
        assertThat(browser.driver.getCurrentUrl()).isEqualTo(address);

        browser.click("#sign-out", "");
        browser.driver.navigate().refresh();
        browser.awaitText("button", "Sign in");
    }

    @Test
    void everyPageSaysWhenItIsEmpty() throws IOException {
        signIn();
        for (List<String> page : List.of(
                List.of("Shapes", "No shapes yet"),
                List.of("Subqueries", "No subqueries"),
                List.of("Views", "No views"),
                List.of("Push sources", "No push sources"),
                List.of("Regions", "stands alone"),
                List.of("Playground", "Subscribe to a table"))) {
            browser.click("nav a", page.get(0));
            browser.awaitText(".empty", page.get(1));
            browser.photograph("empty-" + page.get(0));
        }
    }

    @Test
    void everyPageShowsUsersTextAsText() throws IOException {
        console.open(ODD_TABLE, "where", "\"<b>bold</b>\" <> $1", "params[1]", "<b>param</b>");
        console.open("issues", "where", MEMBERSHIP);
        console.open("cards");
        console.open(ODD_VIEW);
        console.push();
        signIn();

        browser.click("nav a", "Subqueries");
        awaitAsText("td", MARKUP, "subqueries");
        browser.click("td button", "shapes");
        browser.awaitText(".summary", "1–1 of 1, filtered from 4");
        browser.type("[type=search]", "<IMG");
        browser.awaitText(".summary", "1–2 of 2");
        awaitAsText("td", ODD_TABLE, "shapes");
        browser.click("td button", MARKUP);
        awaitAsText("dialog", "$1 = <b>param</b>", "shape");
        browser.click("dialog button", "playground");
        awaitAsText("#rows td", MARKUP, "odd-rows");
        assertThat(browser.texts("#rows th"))
                .containsExactlyInAnyOrder("id int4", "<b>bold</b> text", "__proto__ text");
        assertThat(browser.texts("#rows td")).containsExactlyInAnyOrder("1", MARKUP, "plain");
        console.database.execute("UPDATE " + ODD_TABLE + " SET __proto__ = '<script>alert(3)</script>'");
        awaitAsText("#changes td", "plain → <script>alert(3)</script>", "odd-change");

        browser.click("nav a", "Views");
        awaitAsText("td", ODD_VIEW, "views");
        browser.click("td a", ODD_VIEW);
        awaitAsText("pre", MARKUP, "plan");
        browser.click(".step", "public.projects");
        browser.awaitText(".step-details", "cards");
        browser.press(Keys.TAB);
        eventually(() -> assertThat(browser.texts(".step-details pre")).doesNotContain("public.projects"));

        browser.click("nav a", "Push sources");
        awaitAsText("td", ODD_PUSHED, "push");
    }

    @Test
    void shapesArePagedAndSortedAndKeepTheFocus() {
        for (int id = 1; id <= 52; id++) {
            console.open("issues", "where", "id <= " + id);
        }
        signIn();
        browser.click("nav a", "Shapes");
        browser.click("th button", "Size");
        browser.awaitText("tbody tr:first-child", "id <= 52");
        assertThat(browser.texts("tbody tr")).hasSize(50);
        browser.click("button", "Next");
        browser.awaitText(".summary", "51–52 of 52");
        assertThat(browser.texts("td code")).containsExactly("id <= 2", "id <= 1");

        browser.driver.executeScript("document.querySelector('td button').focus()");
        console.open("issues");
        browser.awaitText(".summary", "51–53 of 53");
        browser.press(Keys.ENTER);
        browser.awaitText("dialog pre", "id <= 2");
        browser.press(Keys.ESCAPE);
        eventually(() -> assertThat(browser.texts("dialog")).isEmpty());
    }

    @Test
    void thePlaygroundFollowsChangesAndExplainsErrors() throws IOException {
        signIn();
        browser.click("nav a", "Playground");
        browser.type("#table", "issues");
        browser.type("#where", "colour = 1", Keys.ENTER);
        browser.awaitText("#problem", "colour");
        assertThat(browser.driver.findElement(By.id("where")).getDomAttribute("aria-invalid"))
                .isEqualTo("true");
        assertThat(browser.takeErrors()).singleElement().asString().contains("400");
        browser.photograph("playground-error");

        browser.type("#columns", "id,title");
        browser.type("#where", "id < 3", Keys.ENTER);
        awaitRows("1Issue 1", "2Issue 2");
        console.database.execute("""
                UPDATE issues SET title = 'Renamed' WHERE id = 1;
                DELETE FROM issues WHERE id = 2;
                INSERT INTO issues VALUES (0, 1, NULL)""");
        awaitRows("0NULL", "1Renamed");
        assertThat(browser.texts("#changes .badge")).containsExactly("insert", "delete", "update");
        browser.photograph("playground");

        console.database.execute("TRUNCATE issues; INSERT INTO issues VALUES (2, 1, 'Again')");
        awaitRows("2Again");
        assertThat(browser.takeErrors()).allMatch(error -> error.contains("409"));

        browser.click("label", "Changes only");
        browser.click("button", "Subscribe");
        browser.awaitText("#subscription", "Live");
        console.database.execute("UPDATE issues SET title = 'Later'");
        browser.awaitText("#changes td", "Again → Later");
    }

    @Test
    void chartsMoveAndALostServerIsSaidAndRegained() throws IOException {
        console.open("issues");
        signIn();
        eventually(() -> {
            console.database.execute("UPDATE issues SET title = title || '.' WHERE id = 1");
            assertThat(browser.texts(".card:has(.line) h2"))
                    .contains("Replication lag", "Retained WAL", "Throughput", "Latency");
        });
        browser.driver.findElement(By.cssSelector(".plot")).sendKeys(Keys.ARROW_LEFT);
        browser.awaitText(".legend time", ":");
        browser.click("#theme option", "Dark");
        assertThat(browser.driver.findElement(By.tagName("body")).getCssValue("background-color"))
                .isEqualTo("rgba(14, 19, 23, 1)");

        console.server.port = URI.create(address).getPort();
        console.server.crash();
        browser.awaitText("#banner", "cannot be reached");
        browser.photograph("disconnected");
        console.server.start();
        browser.awaitText("#health", "Streaming");

        console.server.secret = "another";
        console.server.crashAndRestart();
        browser.awaitText("#refusal", "no longer takes that secret");
        assertThat(browser.takeErrors()).allMatch(error -> error.contains("Failed to load resource"));
    }

    @Test
    void aSpentDiskBudgetIsSaidUntilItIsRaised() throws IOException {
        console.open("issues");
        console.server.port = URI.create(address).getPort();
        console.server.storage = new StorageSettings(Duration.ZERO, 1, Duration.ofMinutes(1), 256 << 10);
        console.server.crashAndRestart();
        signIn();
        browser.awaitText("#banner .warn", "New shapes are refused, because --disk-budget is spent.");
        assertThat(console.api("shape", "table", "projects", "offset", "-1").statusCode())
                .isEqualTo(503);
        browser.photograph("disk-budget");

        console.server.storage = StorageSettings.DEFAULT;
        console.server.crashAndRestart();
        eventually(() -> assertThat(browser.texts("#banner p")).isEmpty());
        browser.awaitText("#health", "Streaming");
        assertThat(browser.takeErrors()).allMatch(error -> error.contains("Failed to load resource"));
    }

    @Test
    void aLostDatabaseIsNotCalledAStart() throws IOException {
        try (var link = new SlowLink(console.database.url(), Duration.ZERO)) {
            console.server.port = URI.create(address).getPort();
            console.server.url = link.url();
            console.server.crashAndRestart();
            signIn();
        }
        browser.awaitText("#banner .warn", "Changes are not arriving from Postgres");
        assertThat(browser.texts("#health")).containsExactly("Not streaming");
        assertThat(browser.texts("#banner p")).noneMatch(text -> text.endsWith(".."));
        assertThat(browser.takeErrors()).allMatch(error -> error.contains("Failed to load resource"));
    }

    @Test
    void regionsShowTheirMembersAndWhichIsDown() throws IOException {
        try (var regions = TestRegions.start()) {
            TestRegions.Region east = regions.region("east");
            east.sql.execute("CREATE TABLE users (id int PRIMARY KEY) LOCALITY REGIONAL BY ROW");
            address = east.server.base() + "/console";
            browser.driver.get(address + "#regions");
            browser.awaitText("tr", "eastlocalupthis node, primary");
            browser.awaitText("tr", "westupuppeer");
            browser.awaitText("tr", "users_region(id)");
            east.link("west").setSilent(true);
            browser.awaitText("tr", "westdown");
            browser.photograph("regions");
            east.link("west").setSilent(false);
            browser.driver.get("about:blank");
        }
    }

    private void signIn() {
        browser.driver.get(address);
        browser.type("#secret", SECRET, Keys.ENTER);
        browser.awaitText("#health", "Streaming");
    }

    private static void awaitAsText(String selector, String text, String picture) throws IOException {
        browser.awaitText(selector, text);
        assertThat(browser.driver.findElements(By.cssSelector("body script, main img, dialog img, td b, th b, pre b")))
                .isEmpty();
        browser.photograph(picture);
    }

    private static void awaitRows(String... rows) {
        eventually(() -> assertThat(browser.texts("#rows tbody tr")).containsExactlyInAnyOrder(rows));
    }
}
