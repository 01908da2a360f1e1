package millrace.postgres;

/** The slot cannot continue the history that was read before. Nothing built from that history may be kept. */
public final class HistoryLostException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public HistoryLostException(String reason) {
        super(reason);
    }
}
