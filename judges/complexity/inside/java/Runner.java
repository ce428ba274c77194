package upsolve;

import java.io.*;
import java.lang.reflect.*;
import java.nio.file.*;
import java.util.*;
import jdk.internal.access.SharedSecrets;

/**
 * Runs a program many times in one JVM, each time in a new class loader. The arguments are its
 * folder, and for a bare class the method to call. ../../meters/meter.py has the protocol.
 */
public class Runner {
    static final Map<String, byte[]> classes = new TreeMap<>();
    static final List<String> sites = new ArrayList<>(List.of("[\"function\",1,\"\",0]"));
    static String mainClass, method, setup;
    static long maxSteps, firstSample, baseline;
    static Throwable failure;

    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        mainClass = Files.readString(folder.resolve("main-class"));
        method = arguments.length > 1 ? arguments[1] : null;
        for (Path path : (Iterable<Path>) Files.walk(folder).sorted()::iterator) {
            String name = folder.relativize(path).toString();
            if (!name.endsWith(".class")) continue;
            byte[] code = Instrumenter.instrument(Files.readAllBytes(path), sites);
            classes.put(name.replace(".class", "").replace('/', '.'), code);
        }
        Files.writeString(Path.of("sites.json"), sites.toString());
        FileDescriptor socket = new FileDescriptor();
        SharedSecrets.getJavaIOFileDescriptorAccess().set(socket, 3);
        BufferedReader requests = new BufferedReader(new FileReader(socket));
        OutputStream replies = new FileOutputStream(socket);
        for (String request; (request = requests.readLine()) != null; ) {
            maxSteps = Long.parseLong(request.split(" ")[0]);
            Redirected.traced = request.endsWith("1");
            Redirected.input = new FileInputStream(FileDescriptor.in).readAllBytes();
            replies.write(measure().getBytes());
        }
    }

    /** A first pass loads what the program needs, and shows when to weigh the heap in the next. */
    static String measure() throws Exception {
        firstSample = 0;
        OutputStream output = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out));
        run(Redirected.traced ? output : OutputStream.nullOutputStream());
        if (!Redirected.traced && failure == null && !Counts.stopped) {
            firstSample = Math.max(1, Counts.ownSteps * 12 / 25);
            run(output);
        }
        String lines = "setup " + setup + "\ncounts " + report();
        output.flush();
        int status = failure == null || Counts.stopped ? 0 : 1;
        if (failure instanceof Counts.Exit) status = ((Counts.Exit) failure).status & 0xFF;
        else if (status != 0) new PrintStream(new FileOutputStream(FileDescriptor.err)).println(failure);
        return lines + "\nstatus " + (status << 8) + "\n";
    }

    static void run(OutputStream output) throws InterruptedException {
        Redirected.output = output;
        Redirected.reads = new ArrayList<>();
        Redirected.seed = Counts.clock = Counts.nextSample = Counts.heap = baseline = 0;
        Redirected.bytesRead = Counts.depth = Counts.site = 0;
        Redirected.hitEof = Redirected.started = Counts.stopped = false;
        Counts.maxSteps = Long.MAX_VALUE;
        failure = null;
        System.setIn(new BufferedInputStream(new FileInputStream(FileDescriptor.in)));
        System.setOut(new PrintStream(new FileOutputStream(FileDescriptor.out)));
        System.setErr(new PrintStream(OutputStream.nullOutputStream()));
        ThreadGroup group = new ThreadGroup("program") {
            @Override public void uncaughtException(Thread thread, Throwable thrown) { fail(thrown); }
        };
        Counts.reset(sites.size());
        Counts.running = true;
        Thread[] alive = {new Thread(group, Runner::callProgram, "main", 256 << 20)};
        alive[0].start();
        do alive[0].join(); while (group.enumerate(alive) > 0 && !alive[0].isDaemon());
        Counts.flush();
        Counts.running = false;
    }

    static void fail(Throwable thrown) {
        while (thrown.getCause() != null) thrown = thrown.getCause();
        Counts.stopped |= thrown instanceof OutOfMemoryError;
        if (!(thrown instanceof Counts.Exit) || ((Counts.Exit) thrown).status != 0) failure = thrown;
    }

    static void callProgram() {
        ClassLoader loader = new ClassLoader(ClassLoader.getPlatformClassLoader()) {
            @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
                if (!classes.containsKey(name)) throw new ClassNotFoundException(name);
                return defineClass(name, classes.get(name), 0, classes.get(name).length);
            }
        };
        try {
            // Loading is left out of the counts by doing it before the input is read.
            for (String name : classes.keySet()) loader.loadClass(name);
            if (method != null) {
                Arguments.call(loader.loadClass("Solution"), method);
                return;
            }
            Method main = loader.loadClass(mainClass).getMethod("main", String[].class);
            main.setAccessible(true);
            main.invoke(null, (Object) new String[0]);
        } catch (ReflectiveOperationException thrown) {
            fail(thrown);
        }
    }

    /** Called at the first read of the input. */
    static void endSetup() {
        Counts.flush();
        setup = report();
        Counts.reset(sites.size());
        Counts.maxSteps = maxSteps;
        Counts.nextSample = Counts.sampleEvery = firstSample;
        if (firstSample > 0) baseline = Counts.liveBytes();
    }

    static String report() {
        StringJoiner rows = new StringJoiner(",", "[", "]");
        for (int site = 0; site < sites.size(); site++) {
            long[] row = {site, Counts.runs[site], Counts.library[site], Counts.moved[site], 0};
            if (row[1] + row[2] + row[3] > 0) rows.add(Arrays.toString(row));
        }
        return "{\"finished\":" + !Counts.stopped + ",\"hit_eof\":" + Redirected.hitEof
                + ",\"bytes_read\":" + Redirected.bytesRead + ",\"reads\":" + Redirected.reads
                + ",\"sites\":" + rows + ",\"space\":{\"heap\":" + Math.max(0, Counts.heap - baseline)
                + ",\"depth\":" + Counts.deepest + ",\"longest\":" + Counts.longest + "}}";
    }
}
