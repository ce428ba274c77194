"""The Java compiler stays running between programs."""

from judging import judge, needs


@needs("javac")
def test_the_warm_java_compiler_keeps_nothing_of_the_last_program(context):
    main = (
        "public class Main { public static void main(String[] a) { System.out.println(Aid.S); } }"
    )
    assert judge(context, main + 'class Aid { static String S = "ok"; }', "java").verdict == "AC"
    result = judge(context, main, "java")
    assert result.verdict == "CE"
    assert result.message.startswith("Main.java:1: error: cannot find symbol")
