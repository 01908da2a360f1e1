package millrace.types;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A growable byte array with direct access, for hot paths. Numbers are big-endian. Not thread-safe. */
public final class Bytes {
    private static final VarHandle SHORT = MethodHandles.byteArrayViewVarHandle(short[].class, ByteOrder.BIG_ENDIAN);
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

    private byte[] array;
    private int size;

    public Bytes(int capacity) {
        array = new byte[capacity];
    }

    public static short shortAt(byte[] array, int at) {
        return (short) SHORT.get(array, at);
    }

    public static int intAt(byte[] array, int at) {
        return (int) INT.get(array, at);
    }

    public static long longAt(byte[] array, int at) {
        return (long) LONG.get(array, at);
    }

    public int size() {
        return size;
    }

    /** The backing array, which the next addition may replace. */
    public byte[] array() {
        return array;
    }

    public byte[] toArray() {
        return Arrays.copyOf(array, size);
    }

    public Bytes truncate(int newSize) {
        size = newSize;
        return this;
    }

    /** Empties it and keeps room for at most so much, so that a lasting buffer does not stay as large as it once was. */
    public void clear(int keptBytes) {
        size = 0;
        if (array.length > keptBytes) {
            array = new byte[keptBytes];
        }
    }

    public Bytes add(int singleByte) {
        reserve(1);
        array[size++] = (byte) singleByte;
        return this;
    }

    public Bytes add(byte[] source) {
        return add(source, 0, source.length);
    }

    public Bytes add(byte[] source, int start, int length) {
        reserve(length);
        System.arraycopy(source, start, array, size, length);
        size += length;
        return this;
    }

    public Bytes add(String text) {
        return add(text.getBytes(UTF_8));
    }

    public Bytes addShort(int value) {
        reserve(Short.BYTES);
        SHORT.set(array, size, (short) value);
        size += Short.BYTES;
        return this;
    }

    public Bytes addInt(int value) {
        reserve(Integer.BYTES);
        INT.set(array, size, value);
        size += Integer.BYTES;
        return this;
    }

    /** Overwrites four bytes that were added before, as for a length that is known only afterwards. */
    public void setInt(int at, int value) {
        INT.set(array, at, value);
    }

    public Bytes addLong(long value) {
        reserve(Long.BYTES);
        LONG.set(array, size, value);
        size += Long.BYTES;
        return this;
    }

    /** Adds a number that is not negative, in decimal digits. */
    public Bytes addDecimal(long value) {
        int digits = 1;
        for (long rest = value; rest >= 10; rest /= 10) {
            digits++;
        }
        reserve(digits);
        long rest = value;
        for (int at = size + digits - 1; at >= size; at--) {
            array[at] = (byte) ('0' + rest % 10);
            rest /= 10;
        }
        size += digits;
        return this;
    }

    private void reserve(int more) {
        if (more > array.length - size) {
            int needed = Math.addExact(size, more);
            array = Arrays.copyOf(array, (int) Math.max(needed, Math.min(2L * array.length, Integer.MAX_VALUE - 8)));
        }
    }

    @Override
    public String toString() {
        return new String(array, 0, size, UTF_8);
    }
}
