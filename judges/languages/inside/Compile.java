import java.io.*;
import java.lang.reflect.*;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;
import javax.tools.*;

/**
 * A Java compiler that stays warm. For each byte on standard input it turns the folder's sources
 * into main.zip or errors.txt, and then writes a byte. It never runs the code that it compiles.
 */
public class Compile {
    public static void main(String[] args) throws IOException {
        Path folder = Path.of(args[0]);
        List<String> options = new ArrayList<>(List.of("-proc:none", "-nowarn"));
        options.addAll(List.of(args).subList(1, args.length));
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager platform = javac.getStandardFileManager(null, null, null);
        platform.setLocation(StandardLocation.CLASS_PATH, List.of());
        while (System.in.read() >= 0) {
            List<Source> sources = new ArrayList<>(List.of(new Source(folder, "Main.java")));
            for (String name : folder.toFile().list()) {
                boolean other = name.endsWith(".java") && !name.equals("Main.java");
                if (other) sources.add(new Source(folder, name));
            }
            StringWriter errors = new StringWriter();
            Classes classes = new Classes(platform);
            try {
                if (javac.getTask(errors, classes, null, options, null, sources).call()) {
                    String main = classes.findMain();
                    if (main != null) classes.write(folder.resolve("main.zip"), main);
                    else errors.write("error: no class has public static void main(String[])");
                }
            } catch (RuntimeException | LinkageError | VirtualMachineError failure) {
                errors.write("error: " + failure);
            }
            byte[] message = errors.toString().getBytes(StandardCharsets.UTF_8);
            Files.write(folder.resolve("errors.txt"), message);
            System.out.write('.');
            System.out.flush();
        }
    }

    /** A file that is named after whichever public class it declares first. */
    static class Source extends SimpleJavaFileObject {
        final String name, text;
        String publicClass;

        Source(Path folder, String name) throws IOException {
            super(folder.resolve(name).toUri(), Kind.SOURCE);
            this.name = name;
            text = new String(Files.readAllBytes(folder.resolve(name)), StandardCharsets.UTF_8);
        }

        @Override public String getName() { return name; }

        @Override public CharSequence getCharContent(boolean ignoreErrors) { return text; }

        @Override public boolean isNameCompatible(String name, Kind kind) {
            if (name.endsWith("-info")) return false;
            if (publicClass == null) publicClass = name;
            return publicClass.equals(name);
        }
    }

    /** Keeps the compiler's output in memory. */
    static class Classes extends ForwardingJavaFileManager<JavaFileManager> {
        final Map<String, ByteArrayOutputStream> compiled = new LinkedHashMap<>();

        Classes(JavaFileManager platform) { super(platform); }

        @Override public JavaFileObject getJavaFileForOutput(
                Location place, String name, JavaFileObject.Kind kind, FileObject sibling) {
            return new SimpleJavaFileObject(URI.create("memory:/class"), kind) {
                @Override public OutputStream openOutputStream() {
                    compiled.put(name, new ByteArrayOutputStream());
                    return compiled.get(name);
                }
            };
        }

        /** Of the classes with a main method: the public one, else Main, else the first. */
        String findMain() {
            ClassLoader loader = new ClassLoader(ClassLoader.getPlatformClassLoader()) {
                @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
                    if (!compiled.containsKey(name)) throw new ClassNotFoundException(name);
                    byte[] code = compiled.get(name).toByteArray();
                    return defineClass(name, code, 0, code.length);
                }
            };
            String best = null;
            int bestRank = -1;
            for (String name : compiled.keySet()) {
                try {
                    Class<?> type = Class.forName(name, false, loader);
                    Method main = type.getMethod("main", String[].class);
                    boolean outer = type.getEnclosingClass() == null;
                    int rank = (outer ? 4 : 0) + (Modifier.isPublic(type.getModifiers()) ? 2 : 0)
                            + (type.getSimpleName().equals("Main") ? 1 : 0);
                    if (Modifier.isStatic(main.getModifiers()) && rank > bestRank) {
                        best = name;
                        bestRank = rank;
                    }
                } catch (ReflectiveOperationException noMain) {
                    continue;
                }
            }
            return best;
        }

        /** The classes, and a file of arguments that names the one to start. */
        void write(Path path, String main) throws IOException {
            try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(path))) {
                for (Map.Entry<String, ByteArrayOutputStream> entry : compiled.entrySet()) {
                    zip.putNextEntry(new ZipEntry(entry.getKey().replace('.', '/') + ".class"));
                    entry.getValue().writeTo(zip);
                }
                zip.putNextEntry(new ZipEntry("main-class"));
                zip.write(main.getBytes(StandardCharsets.UTF_8));
            }
        }
    }
}
