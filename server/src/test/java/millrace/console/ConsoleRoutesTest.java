package millrace.console;

import static millrace.console.ConsoleFixture.MARKUP;
import static millrace.console.ConsoleFixture.MEMBERSHIP;
import static millrace.console.ConsoleFixture.ODD_PUSHED;
import static millrace.console.ConsoleFixture.ODD_TABLE;
import static millrace.console.ConsoleFixture.ODD_VIEW;
import static millrace.console.ConsoleFixture.SECRET;
import static millrace.console.ConsoleFixture.encode;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import millrace.log.LogReader;
import millrace.log.Standing;
import millrace.shape.ShapeFeed;
import millrace.shape.ShapeRequest;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class ConsoleRoutesTest {
    private static ConsoleFixture console;

    @BeforeAll
    static void start() {
        console = new ConsoleFixture();
    }

    @AfterAll
    static void stop() throws IOException {
        console.close();
    }

    @Test
    void onlyTheSecretInAHeaderGivesData() {
        for (String name :
                List.of("status", "shapes", "subqueries", "views", "plan", "push", "regions", "tables", "shape")) {
            String query = "?table=issues&offset=-1";
            assertThat(List.of(
                            console.get("/console/api/" + name + query),
                            console.get("//console/%61pi//" + name + "/" + query),
                            console.get("/console/api/" + name + query + "&secret=" + encode(SECRET)),
                            console.get("/console/api/" + name + query, "authorization", "Bearer push-secret")))
                    .as(name)
                    .extracting(HttpResponse::statusCode)
                    .containsOnly(401);
        }
        assertThat(console.get("/console/api/session").body()).isEqualTo("{\"signedIn\":false}");
        assertThat(console.api("session").body()).isEqualTo("{\"signedIn\":true}");
    }

    @Test
    void noCacheOrOtherOriginMayHaveAnyResponse() {
        for (HttpResponse<String> response : List.of(
                console.get("/console", "origin", "http://localhost:1"),
                console.get("/console/api/status"),
                console.api("status"),
                console.api("shape", "table", "projects", "offset", "-1"),
                console.api("shape", "table", "projects", "offset", "0_0", "handle", "1-1"))) {
            assertThat(response.headers().map())
                    .containsEntry("cache-control", List.of("private, no-store"))
                    .doesNotContainKey("access-control-allow-origin");
            assertThat(response.headers().firstValue("content-security-policy").orElseThrow())
                    .startsWith("default-src 'none'")
                    .doesNotContain("unsafe");
        }
    }

    @Test
    void thePageFindsItsFilesFromEitherAddressAndNothingElseIsServed() {
        assertThat(console.get("/console").body()).contains("src=\"console/main.js\"");
        assertThat(console.get("/console/").body()).contains("src=\"main.js\"");
        assertThat(console.get("/console/pages/shapes.js").headers().firstValue("content-type"))
                .contains("text/javascript; charset=utf-8");
        for (String path : List.of("/consoles", "/console/absent.js", "/console/%2e%2e/tables.sql", "/console/pages")) {
            assertThat(console.get(path).statusCode()).as(path).isEqualTo(404);
        }
    }

    @Test
    void shapesAreFilteredSortedAndPaged() {
        String few = console.open("issues", "where", "id < $1 AND title <> 'paged'", "params[1]", "3", "columns", "id");
        String many = console.open("issues", "where", "title <> 'paged'");
        eventually(() -> {
            JsonNode page = console.report("shapes", "filter", "PAGED", "sort", "bytes");
            assertThat(page.findValuesAsText("handle")).containsExactly(many, few);
            assertThat(page.findValuesAsText("state")).containsOnly("live");
            assertThat(page.at("/rows/0/bytes").asLong())
                    .isGreaterThan(10 * page.at("/rows/1/bytes").asLong());
        });
        JsonNode second = console.report("shapes", "filter", "paged", "sort", "bytes", "offset", "1", "limit", "1");
        assertThat(second.get("matched").asInt()).isEqualTo(2);
        assertThat(second.get("rows")).hasSize(1);
        assertThat(second.at("/rows/0/where").asText()).isEqualTo("id < $1 AND title <> 'paged'");
        assertThat(second.at("/rows/0/params/0").asText()).isEqualTo("3");
        assertThat(second.at("/rows/0/columns").asText()).isEqualTo("id");
    }

    @Test
    void waitingRequestsAreReadersAndAChangeIsTimed() {
        String handle = console.open(ODD_TABLE);
        Runnable read =
                () -> console.api("shape", "table", ODD_TABLE, "handle", handle, "offset", "0_inf", "live", "true");
        eventually(() -> {
            List<Thread> clients = Stream.generate(() -> Thread.ofVirtual().start(read))
                    .limit(3)
                    .toList();
            int most = 0;
            while (clients.stream().anyMatch(Thread::isAlive)) {
                most = Math.max(
                        most,
                        console.report("shapes", "filter", handle)
                                .at("/rows/0/readers")
                                .asInt());
                Thread.sleep(20);
            }
            assertThat(most).isEqualTo(3);
        });
        assertThat(console.report("shapes", "filter", handle)
                        .at("/rows/0/table")
                        .asText())
                .isEqualTo(ODD_TABLE);

        Timer latency =
                console.server.registry().get("millrace.replication.latency").timer();
        long before = latency.count();
        console.database.execute("UPDATE " + ODD_TABLE + " SET __proto__ = 'changed'");
        eventually(() -> assertThat(latency.count()).isGreaterThan(before));
        assertThat(latency.max(TimeUnit.HOURS))
                .as("the two clocks have one epoch")
                .isStrictlyBetween(0.0, 1.0);
    }

    @Test
    void shapesAndTheStatusAreReportedWhileTheEngineIsStalled() {
        var request = new ShapeRequest("projects", "id = 3", List.of(), null, null, false, false, null);
        ShapeFeed shape = console.server.engine().open(request, null, false).join();
        LogReader log = shape.log();
        eventually(() -> assertThat(log.standing(log.head())).isInstanceOf(Standing.UpToDate.class));
        var stalled = new CompletableFuture<String>();
        var released = new CompletableFuture<Void>();
        log.watch(log.head(), log.standing(log.head()), () -> {
            stalled.complete(Thread.currentThread().getName());
            released.join();
        });
        try {
            console.database.execute("INSERT INTO projects VALUES (3, 'three')");
            assertThat(stalled.join()).isEqualTo("engine");
            JsonNode page = console.report("shapes", "filter", shape.handle());
            assertThat(page.get("matched").asInt()).isEqualTo(1);
            assertThat(console.api("status").statusCode()).isEqualTo(200);
        } finally {
            released.complete(null);
        }
    }

    @Test
    void aSubqueryIsListedOnceWithItsReadersAndFindsThem() {
        List<String> handles = List.of(
                console.open("issues", "where", MEMBERSHIP),
                console.open("issues", "where", MEMBERSHIP + " AND id > 9"));
        JsonNode rows = console.report("subqueries").get("rows");
        assertThat(rows).hasSize(1);
        assertThat(rows.at("/0/sql").asText()).contains(MARKUP);
        assertThat(rows.at("/0/readers").asInt()).isEqualTo(2);
        assertThat(rows.at("/0/values").asInt()).isEqualTo(2);
        assertThat(console.report("shapes", "filter", rows.at("/0/sql").asText())
                        .findValuesAsText("handle"))
                .containsExactlyInAnyOrderElementsOf(handles);
    }

    @Test
    void aPlansStepsAddUpToItsViewsMemory() {
        console.open("cards");
        console.open(ODD_VIEW);
        JsonNode view = console.report("views", "filter", "cards").at("/rows/0");
        assertThat(view.get("rows").asInt()).isEqualTo(500);
        assertThat(view.get("readers").asInt()).isEqualTo(1);

        JsonNode plan = console.report("plan", "id", view.get("id").asText());
        long bytes = plan.get("resultBytes").asLong();
        for (int place = 0; place < plan.get("steps").size(); place++) {
            JsonNode step = plan.get("steps").get(place);
            bytes += step.get("bytes").asLong();
            for (JsonNode input : step.get("inputs")) {
                assertThat(input.asInt()).isLessThan(place);
            }
        }
        assertThat(bytes).isPositive().isEqualTo(plan.at("/view/bytes").asLong());
        assertThat(plan.get("steps")).anySatisfy(step -> {
            assertThat(step.get("description").asText()).startsWith("Arrange");
            assertThat(step.at("/sharedWith/0").asText()).isEqualTo(ODD_VIEW);
        });
        assertThat(console.api("plan", "id", "1").statusCode()).isEqualTo(404);
    }

    @Test
    void pushSourcesAndTablesAreListed() {
        console.push();
        JsonNode row = console.report("push").at("/rows/0");
        assertThat(row.get("source").asText()).isEqualTo("crm");
        assertThat(row.get("table").asText()).isEqualTo(ODD_PUSHED);
        assertThat(row.get("applied").asInt()).isEqualTo(1);
        assertThat(console.report("tables"))
                .extracting(JsonNode::asText)
                .containsExactlyInAnyOrder(
                        "projects", "issues", "members", "cards", ODD_TABLE, ODD_VIEW, "crm.\"" + ODD_PUSHED + "\"");
        assertThat(console.api("regions").statusCode()).isEqualTo(404);
    }

    @Test
    void theStatusHasTheSamplesAfterATime() {
        eventually(() -> {
            JsonNode status = console.report("status");
            assertThat(status.at("/engine/streaming").asBoolean()).isTrue();
            List<String> series =
                    status.get("series").valueStream().map(JsonNode::asText).toList();
            for (String name : List.of("lag_bytes", "retained_wal_bytes", "disk_bytes", "changes", "waiting")) {
                assertThat(status.at("/latest/values/" + series.indexOf(name)).isNumber())
                        .as(name)
                        .isTrue();
            }
            long first = status.at("/samples/0/time").asLong();
            assertThat(console.report("status", "after", Long.toString(first)).get("samples"))
                    .isNotEmpty()
                    .allMatch(sample -> sample.get("time").asLong() > first);
        });
    }

    @Test
    void aBadParameterIsRefusedByName() {
        for (List<String> bad : List.of(
                List.of("shapes", "limit", "201"),
                List.of("shapes", "offset", "5001"),
                List.of("shapes", "filter", "x".repeat(2001)),
                List.of("views", "sort", "colour"),
                List.of("plan", "id", "one"),
                List.of("status", "window", "1y"))) {
            HttpResponse<String> response = console.api(bad.get(0), bad.get(1), bad.get(2));
            assertThat(response.statusCode()).isEqualTo(400);
            assertThat(response.body()).contains("\"" + bad.get(1) + "\":[\"must be");
        }
    }
}
