package upsolve;

import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.io.*;
import java.net.URI;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;
import jdk.internal.org.objectweb.asm.*;

/**
 * Adds calls of Counts to bytecode. As a program it writes library.jar, which patches java.base:
 * the collections, strings and big numbers with counters, and this package.
 */
public class Instrumenter extends ClassVisitor {
    static final String COUNTS = "upsolve/Counts";
    static final String COUNTED = "java/(util/((regex|stream)/)?|math/)(?!DualPivot)[^/]*"
            + "|java/lang/(String(Latin1|UTF16|Builder|Buffer)?|AbstractStringBuilder)";
    // Numbers gain digits as an input grows, which must not pass for a log factor.
    static final String TEXT = "java/(io/.*|lang/.*|util/(Scanner|StringTokenizer|regex/.*))";
    static final Map<String, List<String>> REDIRECTED = Map.of(
            "java/io/FileInputStream", List.of("open", "read", "readAllBytes", "available", "close"),
            "java/io/FileOutputStream", List.of("open", "write", "close"),
            "java/nio/file/Files", List.of("newInputStream", "newOutputStream", "readAllBytes"),
            "java/lang/Runtime", List.of("exit", "halt"),
            "java/util/Random", List.of("seedUniquifier"));

    /** For each of the program's sites: its kind, line and method, and that method's entry. */
    final List<String> sites;
    String owner;

    /** Without a list for its sites, the class is the library's. */
    Instrumenter(ClassWriter writer, List<String> sites) {
        super(ASM8, writer);
        this.sites = sites;
    }

    static byte[] instrument(byte[] code, List<String> sites) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(code).accept(new Instrumenter(writer, sites), ClassReader.SKIP_FRAMES);
        return writer.toByteArray();
    }

    public static void main(String[] arguments) throws IOException {
        Path base = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base");
        try (ZipOutputStream jar = new ZipOutputStream(new FileOutputStream("library.jar"))) {
            for (Path path : (Iterable<Path>) Files.walk(base.resolve("java"))::iterator) {
                String file = base.relativize(path).toString(), name = file.replace(".class", "");
                if (file.equals(name) || !name.matches(COUNTED) && !REDIRECTED.containsKey(name)) {
                    continue;
                }
                try {
                    byte[] code = instrument(Files.readAllBytes(path), null);
                    jar.putNextEntry(new ZipEntry(file));
                    jar.write(code);
                } catch (UnsupportedOperationException sealedClass) {
                    continue;  // newer than the JDK's own ASM
                }
            }
            for (File own : new File("upsolve").listFiles()) {
                jar.putNextEntry(new ZipEntry(own.getPath()));
                jar.write(Files.readAllBytes(own.toPath()));
            }
        }
    }

    @Override public void visit(
            int version, int access, String name, String signature, String base, String[] more) {
        super.visit(version, access, owner = name, signature, base, more);
    }

    @Override public MethodVisitor visitMethod(
            int access, String name, String type, String signature, String[] thrown) {
        MethodVisitor next = super.visitMethod(access, name, type, signature, thrown);
        return sites == null ? new Library(next, access, name, type) : new Own(next, name);
    }

    /** What is counted everywhere: loop iterations, and the cells of arrays that are made or copied. */
    abstract static class Counting extends MethodVisitor {
        final Set<Label> passed = new HashSet<>();

        Counting(MethodVisitor next) { super(ASM8, next); }

        abstract void iteration(Label loop);

        void call(String name, String type) {
            mv.visitMethodInsn(INVOKESTATIC, COUNTS, name, type, false);
        }

        void callWithTop(String name, String type) {
            mv.visitInsn(DUP);
            call(name, type);
        }

        void madeArray() { callWithTop("allocated", "(Ljava/lang/Object;)V"); }

        @Override public void visitLabel(Label label) {
            passed.add(label);
            super.visitLabel(label);
        }

        @Override public void visitJumpInsn(int opcode, Label target) {
            if (passed.contains(target)) iteration(target);
            super.visitJumpInsn(opcode, target);
        }

        @Override public void visitIntInsn(int opcode, int operand) {
            super.visitIntInsn(opcode, operand);
            if (opcode == NEWARRAY) madeArray();
        }

        @Override public void visitTypeInsn(int opcode, String type) {
            super.visitTypeInsn(opcode, type);
            if (opcode == ANEWARRAY) madeArray();
        }

        @Override public void visitMultiANewArrayInsn(String type, int dimensions) {
            super.visitMultiANewArrayInsn(type, dimensions);
            madeArray();
        }

        @Override public void visitMethodInsn(
                int opcode, String owner, String name, String type, boolean isInterface) {
            if (owner.equals("java/util/DualPivotQuicksort") && type.endsWith("II)V")) {
                mv.visitInsn(DUP2);
                call("sort", "(II)V");
            }
            if (owner.equals("java/lang/System")) {
                if (name.equals("arraycopy")) callWithTop("move", "(I)V");
                if (name.equals("nanoTime") || name.equals("currentTimeMillis")) owner = COUNTS;
            }
            super.visitMethodInsn(opcode, owner, name, type, isInterface);
            if (owner.startsWith("[") && name.equals("clone")) callWithTop("cloned", "(Ljava/lang/Object;)V");
        }
    }

    class Library extends Counting {
        final int access;
        final String name, type;

        Library(MethodVisitor next, int access, String name, String type) {
            super(next);
            this.access = access;
            this.name = name;
            this.type = type;
        }

        @Override void iteration(Label loop) { call("library", "()V"); }

        @Override void madeArray() {
            mv.visitInsn(DUP);
            mv.visitInsn(ARRAYLENGTH);
            call("move", "(I)V");
        }

        @Override public void visitCode() {
            super.visitCode();
            call("library", "()V");
            if (!REDIRECTED.getOrDefault(owner, List.of()).contains(name)) return;
            Label usual = new Label();
            call("running", "()Z");
            mv.visitJumpInsn(IFEQ, usual);
            int slot = (access & ACC_STATIC) == 0 ? 1 : 0;
            for (Type parameter : Type.getArgumentTypes(type)) {
                mv.visitVarInsn(parameter.getOpcode(ILOAD), slot++);
            }
            mv.visitMethodInsn(INVOKESTATIC, "upsolve/Redirected", name, type, false);
            mv.visitInsn(Type.getReturnType(type).getOpcode(IRETURN));
            mv.visitLabel(usual);
        }
    }

    class Own extends Counting {
        final String name;
        final int entry = sites.size();
        final Map<Label, Integer> loops = new HashMap<>(), lines = new HashMap<>();
        final Set<Label> targets = new HashSet<>();
        int line;

        Own(MethodVisitor next, String name) {
            super(next);
            this.name = name;
        }

        String describe(String kind, int line) {
            return "[\"" + kind + "\"," + line + ",\"" + name + "\"," + entry + "]";
        }

        int site(String kind, int line) {
            sites.add(describe(kind, line));
            return sites.size() - 1;
        }

        void count(int site) {
            mv.visitLdcInsn(site);
            call("own", "(I)V");
        }

        @Override void iteration(Label loop) {
            count(loops.computeIfAbsent(loop, start -> site("loop", lines.get(start))));
        }

        @Override public void visitCode() {
            super.visitCode();
            count(site("function", 0));
            call("enter", "()V");
        }

        @Override public void visitLineNumber(int number, Label start) {
            if (line == 0) sites.set(entry, describe("function", number));
            lines.put(start, line = number);
            super.visitLineNumber(number, start);
        }

        @Override public void visitLabel(Label label) {
            super.visitLabel(label);
            lines.put(label, line);
            if (targets.contains(label)) count(site("branch", line));
        }

        @Override public void visitJumpInsn(int opcode, Label target) {
            targets.add(target);
            super.visitJumpInsn(opcode, target);
            if (opcode != GOTO) count(site("branch", line));
        }

        @Override public void visitInsn(int opcode) {
            if (IRETURN <= opcode && opcode <= RETURN) call("leave", "()V");
            super.visitInsn(opcode);
        }

        @Override public void visitMethodInsn(
                int opcode, String owner, String name, String type, boolean isInterface) {
            boolean isLibrary = owner.startsWith("java/") && !owner.equals("java/lang/Math");
            if (isLibrary) count(site(owner.matches(TEXT) ? "text" : "call", line));
            super.visitMethodInsn(opcode, owner, name, type, isInterface);
        }

        @Override public void visitInvokeDynamicInsn(
                String name, String type, Handle bootstrap, Object... arguments) {
            count(site("text", line));
            super.visitInvokeDynamicInsn(name, type, bootstrap, arguments);
        }
    }
}
