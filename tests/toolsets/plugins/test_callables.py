"""Methods, partials, decorated functions and other callables as tools."""

import pytest

from tests.toolsets.plugins.offering import data, effects, offer_whole, properties

DOUBLE = '''
read = tool(effect="read")

def double(count: int) -> int:
    """Double it."""
    return count * 2

def times(factor: int, count: int) -> int:
    """Double it."""
    return count * factor

def passing(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

def by_position(function):
    return functools.wraps(function)(lambda *args: function(*args))

def method(self, count: int) -> int:
    """Double it."""
    return count * 2

def scale(self, factor: int, count: int) -> int:
    """Double it."""
    return count * factor

def make(**body):
    return type("Cart", (), body)()
'''
FORMS = [
    "read(make(m=method).m)",
    "make(m=read(method)).m",
    "read(make(m=classmethod(method)).m)",
    "make(m=read(classmethod(method))).m",
    "make(m=classmethod(read(method))).m",
    "make(m=read(staticmethod(double))).m",
    "make(m=staticmethod(read(double))).m",
    "read(make(__call__=method))",
    "make(__call__=read(method))",
    "read(functools.cache(double))",
    "functools.lru_cache(8)(read(double))",
    "make(m=read(functools.cache(method))).m",
    "read(functools.partial(times, 2))",
    "read(functools.partial(times, factor=2))",
    "functools.partial(read(times), 2)",
    "read(make(m=functools.partialmethod(scale, 2)).m)",
    "make(m=read(functools.partialmethod(scale, factor=2))).m",
    "make(m=functools.partialmethod(read(scale), 2)).m",
    "read(functools.singledispatch(double))",
    "functools.singledispatch(read(double))",
    "read(make(m=functools.singledispatchmethod(method)).m)",
    "make(m=read(functools.singledispatchmethod(method))).m",
    "read(passing(double))",
    "passing(read(double))",
    "read(by_position(double))",
    "read(passing(functools.partial(times, factor=2)))",
]


@pytest.mark.parametrize("form", FORMS)
async def test_a_callable_is_a_tool_and_still_a_callable(tools, form):
    given = "count=3" if "factor=" in form else "3"
    source = f"{DOUBLE}\nf = {form}\nassert f({given}) == 6\ndel double, times, method, scale"
    namespace = await offer_whole(tools, source)
    assert effects(namespace) == {"f": "read"}
    assert tools.spec("p.f").description == "Double it."
    assert list(properties(tools)) == ["count"]
    assert await data(tools, count="4") == 8


async def test_a_bound_method_keeps_its_object(tools):
    source = """
        class Cart:
            count = 0
            @tool
            async def add(self):
                self.count += 1
                return self.count
        f = Cart().add
    """
    await offer_whole(tools, source)
    assert [await data(tools), await data(tools)] == [1, 2]


async def test_an_instance_of_a_marked_class_is_a_tool(tools):
    source = '''
        @tool(effect="read")
        class Search:
            """Search the shop."""
            def __call__(self, text: str):
                return text
        f = Search()
    '''
    assert effects(await offer_whole(tools, source)) == {"f": "read"}
    assert tools.spec("p.f").description == "Search the shop."


async def test_a_builtin_is_a_tool(tools):
    await offer_whole(tools, "import math\nf = tool(math.factorial)")
    [name] = properties(tools)
    assert await data(tools, **{name: 4}) == 24


async def test_a_lambda_is_a_tool(tools):
    await offer_whole(tools, "f = tool(lambda a, b=2: a + b)")
    assert await data(tools, a=1) == 3


@pytest.mark.parametrize("kind", ["def", "async def"])
async def test_a_generator_is_a_tool(tools, kind):
    await offer_whole(tools, f"@tool\n{kind} f(n: int):\n    yield n\n    yield n + 1")
    assert await data(tools, n=1) == [1, 2]


async def test_every_kind_of_parameter_is_passed_in_its_way(tools):
    source = """
        @tool
        def f(a: int, /, b: int = 2, *rest: int, c: int, **tags: float):
            return [a, b, rest, c, tags]
    """
    await offer_whole(tools, source)
    assert await data(tools, a=1, rest=["3"], c=4, tags={"x": "5"}) == [1, 2, [3], 4, {"x": 5}]


async def test_untyped_args_and_kwargs_are_left_out(tools):
    await offer_whole(tools, "@tool\ndef f(a: int, *args, **kwargs): return [a, args, kwargs]")
    assert list(properties(tools)) == ["a"]
    assert await data(tools, a=1) == [1, [], {}]


@pytest.mark.parametrize("given", [{"user": "root"}, {"more": {"user": "root"}}])
@pytest.mark.parametrize("signature", ["user: str, **more: str", "**more: str"])
async def test_the_model_cannot_set_what_a_partial_has_fixed(tools, signature, given):
    await offer_whole(tools, f"def g({signature}): ...\nf = tool(functools.partial(g, user='ann'))")
    assert (await tools.error("p.f", **given)).args[0].startswith(next(iter(given)))


async def test_a_preview_sees_what_a_partial_has_fixed(tools):
    source = "f = tool(preview=lambda a, b: a + b)(functools.partial(lambda a, b: 0, b='y'))"
    await offer_whole(tools, source)
    assert (await tools.preview(await tools.validate("p.f", a="x"))).text == "xy"


async def test_an_optional_parameter_with_no_json_form_keeps_its_default(tools):
    source = """
        import sqlite3
        @tool
        def f(a: str, key: typing.Callable = len, db: Optional[sqlite3.Connection] = None):
            return key(a)
    """
    await offer_whole(tools, source)
    assert list(properties(tools)) == ["a"]
    assert await data(tools, a="abc") == 3


@pytest.mark.parametrize(
    "sections",
    [
        "Args:\n    a: First.\n    *b: Rest.\n\nKeyword Args:\n    c: Last.\n\n"
        "Returns:\n    A sum.",
        "Parameters\n----------\na : int\n    First.\n*b\n    Rest.\nc : int\n    Last.\n\n"
        "Returns\n-------\nint\n    A sum.",
        ":param int a: First.\n:param b: Rest.\n:param c: Last.\n:returns: A sum.",
        "@param a: First.\n@param b: Rest.\n@param c: Last.\n@return: A sum.",
    ],
    ids=["google", "numpy", "sphinx", "epydoc"],
)
async def test_a_docstring_describes_the_parameters(tools, sections):
    docstring = f"Add.\n\n{sections}"
    await offer_whole(tools, f"@tool\ndef f(a: int, *b: int, c: int):\n    {docstring!r}")
    described = [each["description"] for each in properties(tools).values()]
    assert described == ["First.", "Rest.", "Last."]
    assert tools.spec("p.f").returns.endswith("A sum.")


async def test_a_method_may_have_a_parameter_called_cls(tools):
    await offer_whole(tools, "class A:\n    def m(self, cls: int): return cls\nf = tool(A().m)")
    assert await data(tools, cls=1) == 1


async def test_an_undocumented_callable_object_has_no_description(tools):
    await offer_whole(tools, "class A:\n    def __call__(self): ...\nf = tool(A())")
    assert tools.spec("p.f").description == ""
