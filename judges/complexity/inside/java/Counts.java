package upsolve;

import java.lang.reflect.Array;

/**
 * What instrumented code calls. The class library does so from the JVM's start, so there is no
 * static initialiser. Work in the library is charged to the program's own site that ran last.
 */
public class Counts {
    static boolean running, stopped;
    static long[] runs, library, moved;
    static long pendingLibrary, pendingMoved, steps, maxSteps, ownSteps, longest, clock;
    static long nextSample, sampleEvery, heap;
    static int site, depth, deepest;

    /** Ends a run: thrown for System.exit, and for too much work. */
    static class Exit extends Error {
        final int status;

        Exit(int status) {
            super(null, null, false, false);
            this.status = status;
        }
    }

    static void reset(int sites) {
        runs = new long[sites];
        library = new long[sites];
        moved = new long[sites];
        pendingLibrary = pendingMoved = steps = ownSteps = longest = 0;
        deepest = depth;
    }

    static void flush() {
        library[site] += pendingLibrary;
        moved[site] += pendingMoved;
        steps += (pendingLibrary + pendingMoved / 8) / 4;
        pendingLibrary = pendingMoved = 0;
    }

    public static void own(int number) {
        flush();
        runs[site = number]++;
        if (++ownSteps == nextSample) {
            nextSample += sampleEvery;
            heap = Math.max(heap, liveBytes());
        }
        if (++steps > maxSteps) {
            stopped = true;
            throw new Exit(0);
        }
    }

    static long liveBytes() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    public static void enter() { deepest = Math.max(deepest, ++depth); }

    public static void leave() { depth--; }

    public static void library() { pendingLibrary++; }

    public static void move(int cells) { if (cells > 0) pendingMoved += cells; }

    /** Sorting primitives is priced, since its insertion sorts hide the log at these sizes. */
    public static void sort(int low, int high) {
        pendingLibrary += (long) (3.0 * (high - low) * Math.log(high - low + 1));
    }

    public static void cloned(Object array) { move(Array.getLength(array)); }

    /** For an array that the program makes. */
    public static void allocated(Object array) {
        long cells = cells(array);
        pendingMoved += cells;
        longest = Math.max(longest, cells);
    }

    private static long cells(Object array) {
        int length = Array.getLength(array);
        boolean nested = length > 0 && array instanceof Object[] && ((Object[]) array)[0] != null
                && ((Object[]) array)[0].getClass().isArray();
        return nested ? length * (1 + cells(((Object[]) array)[0])) : length;
    }

    /** Clocks follow the count, so that random seeds and timed loops are the same in every run. */
    public static long nanoTime() { return running ? 1000 * (ownSteps + ++clock) : System.nanoTime(); }

    public static long currentTimeMillis() {
        return running ? nanoTime() / 1_000_000 : System.currentTimeMillis();
    }

    public static boolean running() { return running; }
}
