package millrace.log;

import java.nio.file.Path;

/** Bytes that are ready to send. */
public sealed interface Body {
    long length();

    /** Bytes on the heap, which nobody changes. */
    final class InMemory implements Body {
        private final byte[] bytes;

        public InMemory(byte[] bytes) {
            this.bytes = bytes;
        }

        public byte[] bytes() {
            return bytes;
        }

        @Override
        public long length() {
            return bytes.length;
        }
    }

    /** A whole, immutable file. It is deleted with its snapshot, so opening it can fail. */
    record InFile(Path path, long length) implements Body {}
}
