"""Finds what a plugin's module means as tools, and runs no code of its other objects."""

import difflib
import inspect
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from types import FunctionType, ModuleType
from typing import Any

from toolchat.sdk.api import DECLARATION_ATTRIBUTE, Declaration
from toolchat.sdk.frameworks import find_kind
from toolchat.sdk.host.candidates import (
    Candidate,
    drop_repeats,
    find_own_mark,
    is_class,
    is_marked,
    list_framework_tools,
    list_functions,
    list_items,
)
from toolchat.sdk.host.imports import PACKAGE_PREFIX
from toolchat.sdk.host.layers import find_source, list_declarations
from toolchat.sdk.marking import METHOD_MAKERS, can_be_marked
from toolchat.sdk.protocol import Skipped

# This is something that `tool` was applied to, and what was declared for it.
Marking = tuple[Any, Declaration]


@dataclass
class Found:
    candidates: list[Candidate] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


class ToolFinder:
    """Searches one plugin."""

    def __init__(self, module: ModuleType, markings: Sequence[Marking], *, is_alone: bool) -> None:
        self._module = module
        self._variables = {name: each for name, each in vars(module).items() if type(name) is str}
        self._is_alone = is_alone
        self._markings = [each for each in markings if self._is_own(each[1].origin.module)]

    def find_all(self) -> Found:
        found = Found(list(self._list_exposed()))
        self._add_lost_markings(found)
        found.candidates = drop_repeats(found.candidates)
        return found

    def find_named(self, names: Sequence[str]) -> Found:
        """Take just these, by the module's name for them or by a framework's."""
        known = {each.name: each for each in self.find_all().candidates}
        found = Found()
        for name in dict.fromkeys(names):
            if name in known:
                found.candidates.append(known[name])
            elif name in self._variables:
                value = self._variables[name]
                held = [known.get(each.name, each) for each in self._list_held(name, value)]
                found.candidates += held or [Candidate(name, value)]
            elif name.partition(".")[0] in self._variables:
                self._add_method(found, name, names)
            else:
                found.skipped.append(Skipped(name, self._explain_missing(name, list(known))))
        found.candidates = drop_repeats(found.candidates)
        return found

    def list_public_functions(self) -> list[str]:
        """Name those that the module itself defines."""
        names = []
        for name, value in self._variables.items():
            if name.startswith("_") or is_class(value) or not callable(value):
                continue
            source = find_source(value)
            if source is not None and self._is_own(str(source.__module__)):
                names.append(name)
        return names

    def unmark_imported(self) -> None:
        """Take this plugin's marks off others' functions, which a later plugin may offer too."""
        for target, declaration in self._markings:
            is_imported = can_be_marked(target) and not self._is_own(str(target.__module__))
            if is_imported and find_own_mark(target) is declaration:
                delattr(target, DECLARATION_ATTRIBUTE)

    def _add_method(self, found: Found, path: str, all_names: Sequence[str]) -> None:
        """`cart.add` is the tool `add`, or `cart_add` if another name ends in the same way."""
        owner_name, _, name = path.rpartition(".")
        owner = self._variables.get(owner_name)
        if is_class(owner) and type(inspect.getattr_static(owner, name, None)) is FunctionType:
            reason = f"it needs an instance; name one that the module has, as in INSTANCE.{name}"
            found.skipped.append(Skipped(path, reason))
            return
        if sum(each.rpartition(".")[2] == name for each in all_names) > 1:
            name = path.replace(".", "_")
        try:
            found.candidates.append(Candidate(name, attrgetter(path)(self._module)))
        except Exception as error:  # A property may raise anything.
            found.skipped.append(Skipped(path, f"{type(error).__name__}: {error}"))

    def _list_exposed(self) -> Iterator[Candidate]:
        public = {name: each for name, each in self._variables.items() if not name.startswith("_")}
        for name, value in public.items():
            if is_marked(value) and not self._is_borrowed(value):
                yield Candidate(name, value)
            else:
                yield from self._list_held(name, value)

    def _list_held(self, name: str, value: Any) -> Iterator[Candidate]:
        """Yield the frameworks' tools in a variable, and marked callables that have no name."""
        items = list_items(value)
        for item in (value, *items):
            if find_kind(type(item)) is not None and not self._is_borrowed(item):
                yield from list_framework_tools(name, item, find_own_mark(item))
        for item in filter(is_marked, items):
            is_named = any(item is each for each in self._variables.values())
            own_name = getattr(find_source(item) or item, "__name__", name)
            marked_in = list_declarations(item)[0].origin.module
            if self._is_own(marked_in) and not is_named and not own_name.startswith("_"):
                yield Candidate(own_name, item)

    def _add_lost_markings(self, found: Found) -> None:
        """Account for each use of `tool` whose result the module does not hold."""
        held = {id(mark) for mark in self._list_held_marks()}
        for target, declaration in self._markings:
            if id(declaration) in held or _is_framework_function(target, found.candidates):
                continue
            names = [name for name, value in self._variables.items() if value is target]
            public = [name for name in names if not name.startswith("_")]
            if not names:
                self._add_unnamed(found, target, declaration)
            for name in public:  # The call was a statement of its own.
                if find_kind(type(target)) is not None:
                    found.candidates += list_framework_tools(name, target, declaration)
                elif is_class(target):
                    found.skipped.append(self._explain_lost(name, target, declaration))
                else:
                    found.candidates.append(Candidate(name, target, declaration))

    def _add_unnamed(self, found: Found, target: Any, declaration: Declaration) -> None:
        name = str(getattr(target, "__qualname__", "")) or _name(target)
        if name.rpartition(".")[2].startswith("_") and not name.endswith(".__call__"):
            return
        if self._is_behind_proxy(name, declaration):
            found.candidates.append(Candidate(name, self._variables[name], declaration))
        else:
            found.skipped.append(self._explain_lost(name, target, declaration))

    def _list_held_marks(self) -> Iterator[Declaration]:
        for value in self._variables.values():
            for item in (value, *list_items(value)):
                if is_marked(item) or find_kind(type(item)) is not None:
                    yield from list_declarations(item)

    def _is_behind_proxy(self, name: str, declaration: Declaration) -> bool:
        """A decorator above `@tool` may return a proxy, as those made with wrapt do."""
        return getattr(self._variables.get(name), DECLARATION_ATTRIBUTE, None) is declaration and (
            not is_class(self._variables[name])
        )

    def _explain_lost(self, name: str, target: Any, declaration: Declaration) -> Skipped:
        origin = declaration.origin
        return Skipped(name, self._find_cause(name, target), origin.file, origin.line)

    def _find_cause(self, name: str, target: Any) -> str:
        owner, _, own_name = name.rpartition(".")
        if is_class(target):
            return f"a class is no tool; give it __call__, and the module a {name}() by name"
        if not callable(target) and not isinstance(target, METHOD_MAKERS):
            return f"its type is {type(target).__name__}, which cannot be called"
        if owner and not owner.endswith("<locals>"):
            return f"the module does not expose this method; add: {own_name} = {owner}().{own_name}"
        if name in self._variables:
            return "a decorator above @tool, or a later definition, has replaced it"
        return "the module has no name for it; assign it to one"

    def _explain_missing(self, name: str, tool_names: list[str]) -> str:
        choices = list(dict.fromkeys(tool_names + self.list_public_functions()))
        near = difflib.get_close_matches(name, choices)
        if near:
            return f"the file has no such function. Did you mean {' or '.join(near)}?"
        return f"the file has no such function. It has: {', '.join(choices[:10]) or 'none'}"

    def _is_own(self, module_name: str) -> bool:
        own = self._module.__name__
        # A package with its real name may be the whole project, of which little is the plugin.
        is_inside = module_name.startswith(f"{own}.") and not self._is_alone
        return module_name == own or is_inside

    def _is_borrowed(self, value: Any) -> bool:
        """Tell whether this is another plugin's tool, which was imported to be called."""
        if self._is_alone:
            return False
        marks = list_declarations(value)
        if marks:
            homes = [marks[0].origin.module]
        else:
            homes = [function.__module__ for function in list_functions(value)]
        return any(self._is_other_plugin(home) and _offers(home, value) for home in homes)

    def _is_other_plugin(self, module_name: str) -> bool:
        package, _, within_package = module_name.partition(".")
        is_plugin = package.startswith(PACKAGE_PREFIX) and not within_package.startswith("_")
        return is_plugin and not self._is_own(module_name)


def _offers(module_name: str, value: Any) -> bool:
    """A method that is bound here, or a tool that is built here, is not the other module's."""
    if type(value) is FunctionType:
        return True
    variables = list(vars(sys.modules[module_name]).values())
    return any(item is value for each in variables for item in (each, *list_items(each)))


def _is_framework_function(target: Any, candidates: list[Candidate]) -> bool:
    """A framework's decorator may stand above `@tool`."""
    source = find_source(target)
    tools = [each.target for each in candidates if find_kind(type(each.target))]
    return any(function is source for tool in tools for function in list_functions(tool))


def _name(target: Any) -> str:
    source = find_source(getattr(target, "fget", None) or getattr(target, "func", target))
    return type(target).__name__ if source is None else source.__qualname__
