package millrace.http;

/** How far the server has got with stopping. */
enum Phase {
    SERVING,
    /** Health says that it is stopping, so that a load balancer can turn away first. All else is served. */
    UNREADY,
    /** What is under way may finish, and nothing else starts. */
    DRAINING
}
