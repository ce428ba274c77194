import java.io.*;
import java.math.BigInteger;
import java.util.*;
import java.util.stream.*;

/** Loads the classes that contest programs use, so that they can be archived for a quick start. */
public class WarmUp {
    public static void main(String[] args) throws IOException {
        Scanner scanner = new Scanner("1 2 3.5 word\nline");
        long total = scanner.nextInt() + scanner.nextLong() + (long) scanner.nextDouble();
        String text = scanner.next() + scanner.nextLine() + total;
        BufferedReader reader = new BufferedReader(new InputStreamReader(System.in));
        new StreamTokenizer(reader).nextToken();
        List<Integer> list = Arrays.stream("2 1".split("\\s+")).map(Integer::parseInt)
                .collect(Collectors.toList());
        list.sort(Comparator.comparingInt(number -> -number));
        Arrays.sort(list.stream().mapToLong(number -> number).toArray());
        Arrays.sort(IntStream.range(0, 3).toArray());
        Map<Integer, Integer> counts = new TreeMap<>(Map.of(1, 1));
        counts.merge(1, 1, Integer::sum);
        PrintWriter out = new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out)));
        out.println(List.of(new PriorityQueue<>(list), new ArrayDeque<>(list), new TreeSet<>(list),
                new LinkedList<>(list), new BitSet(), BigInteger.TEN.pow(30), counts));
        out.printf("%d %.3f %s%n", total, 0.5, new StringTokenizer(text).nextToken());
        out.close();
    }
}
