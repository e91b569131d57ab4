"""Runs what a module has under `if TYPE_CHECKING:`, one name at a time and only when it is needed.

The name is put into the module, where pydantic looks for it too.
"""

import ast
import copy
import linecache
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")
Globals = dict[str, Any]


def retry_with_imports(work: Callable[[], Result], modules: Sequence[Globals]) -> Result:
    """Do work that evaluates annotations, or raise TypeError for a name that cannot be had."""
    tried = set()
    while True:
        try:
            return work()
        except NameError as error:
            name = error.name or ""
            if name in tried or not any(_provide(name, module) for module in modules):
                raise TypeError(
                    f"its type names {name}, which its module does not define"
                ) from None
            tried.add(name)


def _provide(name: str, module: Globals) -> bool:
    """Run the statements that may define a name, until one does."""
    if name in module:
        return False
    file = module.get("__file__") or ""
    failure = None
    for statement in _list_guarded(file):
        narrowed = _narrow(statement, name)
        # `import a.b` and `import a.c` define the same name, and both are needed.
        if narrowed is None or (name in module and not isinstance(narrowed, ast.Import)):
            continue
        code = compile(ast.Module([narrowed], []), file, "exec", dont_inherit=True)
        try:
            _run(code, name, module)
        except Exception as error:
            failure = error
    if failure is not None and name not in module:
        raise TypeError(
            f"its type names {name}, which is only there for type checking, "
            f"and cannot be imported ({type(failure).__name__}: {failure})"
        )
    return name in module


def _run(code: Any, name: str, module: Globals) -> None:
    def execute() -> None:
        scratch = dict(module)  # A star import must not replace the module's own names.
        exec(code, scratch)
        if name in scratch:
            module[name] = scratch[name]

    retry_with_imports(execute, [module])


@cache
def _list_guarded(file: str) -> list[ast.stmt]:
    tree = ast.parse("".join(linecache.getlines(file)))
    statements: list[ast.stmt] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and _is_guard(node.test):
            statements += _flatten(node.body)
    return statements


def _is_guard(test: ast.expr) -> bool:
    match test:
        case ast.Name(id="TYPE_CHECKING" | "MYPY") | ast.Attribute(attr="TYPE_CHECKING"):
            return True
        case ast.BoolOp(values=values):
            return any(map(_is_guard, values))
    return False


def _flatten(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Take every branch of a check for a version or a library. One of them will work."""
    for statement in body:
        if isinstance(statement, ast.If):
            yield from _flatten(statement.body + statement.orelse)
        elif isinstance(statement, ast.Try):
            fallbacks = [each for handler in statement.handlers for each in handler.body]
            yield from _flatten(statement.body + fallbacks)
        else:
            yield statement


def _narrow(statement: ast.stmt, name: str) -> ast.stmt | None:
    """Return the part of a statement that may define the name."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        aliases = [each for each in statement.names if _name_import(each) in (name, "*")]
        narrowed = copy.copy(statement)
        narrowed.names = aliases
        return narrowed if aliases else None
    match statement:
        case (
            ast.ClassDef(name=defined)
            | ast.Assign(targets=[ast.Name(id=defined)])
            | ast.AnnAssign(target=ast.Name(id=defined))
        ):
            return statement if defined == name else None
    alias = getattr(statement, "name", None)  # From Python 3.12 on, there is `type Name = ...`.
    return statement if isinstance(alias, ast.Name) and alias.id == name else None


def _name_import(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
