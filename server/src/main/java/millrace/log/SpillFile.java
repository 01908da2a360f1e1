package millrace.log;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import millrace.change.Spill;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A temporary file of pages, each led by its length and checksum. */
public final class SpillFile implements Spill {
    private static final Logger LOG = LoggerFactory.getLogger(SpillFile.class);
    private static final int HEADER_BYTES = 8;

    private final FileChannel file;
    private long size;

    public SpillFile(Path folder) throws IOException {
        file = FileChannel.open(Files.createTempFile(folder, "spill", ""), READ, WRITE, DELETE_ON_CLOSE);
    }

    @Override
    public long write(byte[] page, int length) throws IOException {
        ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).putInt(length).putInt(Disk.checksum(page, length));
        Disk.write(file, header.array(), HEADER_BYTES);
        Disk.write(file, page, length);
        long address = size;
        size += HEADER_BYTES + (long) length;
        return address;
    }

    @Override
    public byte[] read(long address) throws IOException {
        ByteBuffer header = read(address, HEADER_BYTES).flip();
        byte[] page = read(address + HEADER_BYTES, header.getInt()).array();
        if (Disk.checksum(page, page.length) != header.getInt()) {
            throw new IOException("a spill file is damaged");
        }
        return page;
    }

    private ByteBuffer read(long address, int length) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocate(length);
        while (buffer.hasRemaining()) {
            if (file.read(buffer, address + buffer.position()) < 0) {
                throw new EOFException("a spill file is cut short");
            }
        }
        return buffer;
    }

    @Override
    public void close() {
        try {
            file.close();
        } catch (IOException e) {
            LOG.warn("Could not close a spill file: {}", e.toString());
        }
    }
}
