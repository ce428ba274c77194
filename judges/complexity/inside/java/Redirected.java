package upsolve;

import java.io.*;
import java.nio.file.*;
import java.util.*;

/**
 * Stands in for the library's methods of the same names during a run. Every file that is read is
 * the input, and every file that is written is the output.
 */
public class Redirected {
    static byte[] input;
    static int bytesRead;
    static boolean traced, hitEof, started;
    static List<String> reads;
    static OutputStream output;
    static long seed;

    public static void open(String name) {}

    public static void open(String name, boolean append) {}

    public static void close() {}

    public static int available() {
        start();
        return traced ? 0 : input.length - bytesRead;
    }

    public static int read() {
        byte[] one = new byte[1];
        return read(one) < 0 ? -1 : one[0] & 0xFF;
    }

    public static int read(byte[] to) { return read(to, 0, to.length); }

    public static int read(byte[] to, int offset, int most) {
        start();
        int length = Math.min(most, input.length - bytesRead);
        if (traced) {
            int end = bytesRead;
            while (end < bytesRead + length && input[end++] > ' ') continue;
            length = end - bytesRead;
            if (reads.size() < 8192) reads.add("[" + bytesRead + "," + callStack() + "]");
        }
        System.arraycopy(input, bytesRead, to, offset, length);
        bytesRead += length;
        hitEof |= length == 0 && most > 0;
        return length == 0 && most > 0 ? -1 : length;
    }

    public static byte[] readAllBytes() {
        start();
        byte[] rest = Arrays.copyOfRange(input, bytesRead, input.length);
        bytesRead = input.length;
        hitEof = true;
        return rest;
    }

    public static byte[] readAllBytes(Path path) { return readAllBytes(); }

    public static InputStream newInputStream(Path path, OpenOption[] options) {
        return new FileInputStream(FileDescriptor.in);
    }

    public static OutputStream newOutputStream(Path path, OpenOption[] options) {
        return new FileOutputStream(FileDescriptor.out);
    }

    public static void write(int value) throws IOException { write(new byte[] {(byte) value}); }

    public static void write(byte[] from) throws IOException { write(from, 0, from.length); }

    public static void write(byte[] from, int offset, int length) throws IOException {
        Counts.running = false;
        output.write(from, offset, length);
        Counts.running = true;
    }

    public static void exit(int status) { throw new Counts.Exit(status); }

    public static void halt(int status) { exit(status); }

    public static long seedUniquifier() { return ++seed; }

    private static void start() {
        if (!started) Runner.endSetup();
        started = true;
    }

    private static long callStack() {
        long callStack = 0;
        for (StackWalker.StackFrame frame : StackWalker.getInstance().walk(
                frames -> frames.limit(60).toArray(StackWalker.StackFrame[]::new))) {
            if (frame.toStackTraceElement().getModuleName() != null) continue;
            long place = frame.getMethodName().hashCode() * 65536L + frame.getByteCodeIndex();
            callStack = Math.floorMod(callStack * 1000003 + place, 2147483647L);
        }
        return callStack;
    }
}
