"""Runs in the sandbox: runs a script as the body of a function, as APPS's references expect.

That makes sense of a top-level `return`, and of `nonlocal` for a top-level name. This file is run
as the answer's own script, so it leaves only one name among the answer's.
"""


def run_in_function(source: str) -> None:
    import ast

    outside: list[ast.stmt] = []
    body: list[ast.stmt] = []
    tree = ast.parse(source)
    for statement in tree.body:
        only_at_top = isinstance(statement, ast.ImportFrom) and (
            statement.module == "__future__" or statement.names[0].name == "*"
        )
        if not isinstance(statement, ast.Global):
            (outside if only_at_top else body).append(statement)
    nodes = list(ast.walk(tree))
    shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    shared -= {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
    module = ast.parse(f"def _main():\n global {', '.join(['_main', *sorted(shared)])}\n_main()")
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body += body
    module.body[:0] = outside
    exec(compile(module, "<answer>", "exec", dont_inherit=True), globals())
