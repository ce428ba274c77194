package upsolve;

import java.lang.ref.Reference;
import java.lang.reflect.*;
import java.util.*;

/** Calls a method of a bare `class Solution` on JSON arguments that come one to a line. */
class Arguments {
    private final String text = new String(Redirected.readAllBytes());
    private int at;

    static void call(Class<?> solution, String name) throws ReflectiveOperationException {
        Method method = Arrays.stream(solution.getDeclaredMethods())
                .filter(candidate -> candidate.getName().equals(name))
                .min(Comparator.comparing(Method::getParameterCount)).orElseThrow();
        method.setAccessible(true);
        Object instance = make(solution);
        Object[] values = parse(method.getGenericParameterTypes());
        Counts.reset(Runner.sites.size());  // making the arguments is not the method's work
        method.invoke(instance, values);
        Reference.reachabilityFence(values);
    }

    private static Object[] parse(Type[] types) throws ReflectiveOperationException {
        Arguments parser = new Arguments();
        long nextSample = Counts.nextSample;
        Counts.nextSample = 0;
        Object[] values = new Object[types.length];
        for (int index = 0; index < types.length; index++) {
            values[index] = convert(parser.value(), types[index]);
        }
        Counts.nextSample = nextSample;
        return values;
    }

    private char peek() {
        while (text.charAt(at) <= ' ' || text.charAt(at) == ',') at++;
        return text.charAt(at);
    }

    /** A list, or the text of anything else. */
    private Object value() {
        if (peek() == '[') {
            List<Object> items = new ArrayList<>();
            for (at++; peek() != ']'; ) items.add(value());
            at++;
            return items;
        }
        boolean quoted = peek() == '"';
        StringBuilder token = new StringBuilder();
        if (quoted) at++;
        for (; (quoted ? "\"" : ",] \n").indexOf(text.charAt(at)) < 0; at++) {
            token.append(text.charAt(text.charAt(at) == '\\' ? ++at : at));
        }
        if (quoted) at++;
        return token.toString();
    }

    private static Object convert(Object value, Type type) throws ReflectiveOperationException {
        if (type instanceof ParameterizedType) {
            List<Object> list = new ArrayList<>();
            Type inner = ((ParameterizedType) type).getActualTypeArguments()[0];
            for (Object item : (List<?>) value) list.add(convert(item, inner));
            return list;
        }
        Class<?> kind = (Class<?>) type;
        if (kind.isArray()) {
            List<?> items = (List<?>) value;
            Object array = Array.newInstance(kind.getComponentType(), items.size());
            for (int index = 0; index < items.size(); index++) {
                Array.set(array, index, convert(items.get(index), kind.getComponentType()));
            }
            return array;
        }
        switch (kind.getSimpleName()) {
            case "int": case "Integer": return (int) Long.parseLong((String) value);
            case "long": case "Long": return Long.valueOf((String) value);
            case "double": case "Double": return Double.valueOf((String) value);
            case "boolean": case "Boolean": return Boolean.valueOf((String) value);
            case "char": case "Character": return ((String) value).charAt(0);
            case "ListNode": return nodes(kind, (List<?>) value, "next");
            case "TreeNode": return nodes(kind, (List<?>) value, "left", "right");
            default: return value;
        }
    }

    /** The first of the nodes that are listed level by level, with null for a missing one. */
    private static Object nodes(Class<?> kind, List<?> values, String... links)
            throws ReflectiveOperationException {
        List<Object> nodes = new ArrayList<>();
        Constructor<?> constructor = kind.getDeclaredConstructor(int.class);
        constructor.setAccessible(true);
        for (Object value : values) {
            nodes.add(value.equals("null") ? null : constructor.newInstance(convert(value, int.class)));
        }
        int child = 1;
        for (Object node : nodes) {
            for (int link = 0; node != null && link < links.length && child < nodes.size(); link++) {
                Field field = kind.getDeclaredField(links[link]);
                field.setAccessible(true);
                field.set(node, nodes.get(child++));
            }
        }
        return nodes.isEmpty() ? null : nodes.get(0);
    }

    private static Object make(Class<?> kind) throws ReflectiveOperationException {
        Constructor<?> constructor = kind.getDeclaredConstructor();
        constructor.setAccessible(true);
        return constructor.newInstance();
    }
}
