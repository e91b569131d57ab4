"""Type hints as developers write them."""

import pytest

from tests.support.environment import write_file
from tests.toolsets.plugins.offering import (
    POSTPONED,
    data,
    offer,
    offer_whole,
    properties,
    reasons,
)
from toolchat.dialects.schemas.strict import strict_problem

either_way = pytest.mark.parametrize("head", ["", POSTPONED], ids=["evaluated", "postponed"])

TYPED_DICTS = """
class Size(TypedDict, total=False):
    width: Required[int]
    unit: Annotated[str, "Such as cm"]

class Box(Size):
    label: str
    inner: NotRequired[list["Box"]]
"""


@either_way
async def test_each_form_of_annotated_describes_its_parameter(tools, head):
    source = """
        import annotated_types
        Seats = Annotated[int, "Words"]
        Named = TypeAliasType("Named", Seats)
        @tool
        def f(
            plain: Annotated[int, "Words"],
            field: Annotated[int, "Other", Field(description="Words")],
            doc: Annotated[int, Doc("Words")],
            limited: Annotated[int, annotated_types.Gt(0), "Words"],
            alias: Seats,
            named: Named,
            optional: Optional[Annotated[int, "Words"]] = None,
            default: int = Field(3, description="Words"),
        ): ...
    """
    await offer_whole(tools, source, head)
    assert [each.get("description") for each in properties(tools).values()] == ["Words"] * 8


async def test_a_field_gives_the_default(tools):
    source = """
        @tool
        def f(
            a: Annotated[int, Field(default=1)],
            b: int = Field(2),
            c: list[int] = Field(default_factory=list),
            d: Annotated[int, Field(gt=0)] = 4,
            e: int = Field(5, alias="E"),
        ):
            return [a, b, c, d, e]
    """
    await offer_whole(tools, source)
    assert await data(tools, E=6) == [1, 2, [], 4, 6]


async def test_a_field_as_the_default_still_constrains(tools):
    await offer_whole(tools, "@tool\ndef f(a: int = Field(gt=0)): ...")
    assert "greater than 0" in str(await tools.error("p.f", a=0))
    assert "required" in str(await tools.error("p.f"))


@either_way
async def test_a_typed_dict_has_its_required_keys_and_descriptions(tools, head):
    await offer_whole(tools, f"{TYPED_DICTS}\n@tool\ndef f(box: Box): return box", head)
    schema = tools.spec("p.f").parameters["$defs"]["Box"]
    assert schema["required"] == ["width", "label"]
    assert schema["properties"]["unit"]["description"] == "Such as cm"
    box = {"width": 1, "label": "a", "inner": [{"width": 2, "label": "b"}]}
    assert await data(tools, box=box) == box


@either_way
async def test_an_unpacked_typed_dict_gives_the_parameters(tools, head):
    await offer_whole(
        tools, f"{TYPED_DICTS}\n@tool\ndef f(**size: Unpack[Size]): return size", head
    )
    assert list(properties(tools)) == ["width", "unit"]
    assert await data(tools, width="1") == {"width": 1}


async def test_a_generic_typed_dict_takes_its_argument(tools):
    source = """
        import typing_extensions
        T = typing.TypeVar("T")
        class Page(typing_extensions.TypedDict, typing.Generic[T]):
            items: list[T]
        @tool
        def f(a: Page[int], b: Page[str]): return [a, b]
    """
    await offer_whole(tools, source)
    page = {"items": ["1"]}
    assert await data(tools, a=page, b=page) == [{"items": [1]}, page]


@pytest.mark.parametrize(
    "definition",
    [
        "class Inner(BaseModel)",
        "class Inner(TypedDict)",
        "@dataclasses.dataclass\nclass Inner",
        "@pydantic.dataclasses.dataclass\nclass Inner",
    ],
)
async def test_a_misspelt_key_is_refused_even_inside_an_open_model(tools, definition):
    source = (
        f"import pydantic\n{definition}:\n    size: int\n"
        "@dataclasses.dataclass\nclass Middle:\n    inner: Inner\n"
        "@tool\ndef f(middle: Middle, rest: pydantic.create_model('Open', "
        "__config__={'extra': 'allow'})): ..."
    )
    await offer_whole(tools, source)
    error = await tools.error("p.f", middle={"inner": {"size": 1, "sise": 2}}, rest={"any": 1})
    assert str(error).startswith("middle.inner.sise: no such parameter. ")


async def test_the_plugins_own_model_still_drops_unknown_keys(tools):
    source = "class M(BaseModel): ...\n@tool\ndef f(m: M): return M(other=1)"
    await offer_whole(tools, source)
    assert await data(tools, m={}) == {}


async def test_a_described_model_or_enum_keeps_strict_mode(tools):
    source = """
        import enum
        Colour = enum.Enum("Colour", {"red": "red", "blue": "blue"})
        class Pen(BaseModel):
            colour: Colour = Field(Colour.red, description="The ink")
        @tool
        def f(pen: Annotated[Pen, "The pen"]): ...
    """
    await offer_whole(tools, source)
    assert strict_problem(tools.spec("p.f").parameters) is None
    assert "allOf" not in str(tools.spec("p.f").parameters)


async def test_a_result_type_is_never_evaluated(tools):
    source = "if TYPE_CHECKING:\n    import absent\n@tool\ndef f() -> absent.Frame: return 1"
    await offer_whole(tools, source, POSTPONED)
    assert await data(tools) == 1


async def test_only_the_needed_import_for_type_checking_is_run(tools):
    write_file(tools.plugin_folder / "_types.py", "Count = int")
    write_file(tools.plugin_folder / "_heavy.py", "open('imported', 'w').close()")
    source = """
        if typing.TYPE_CHECKING:
            import absent, datetime as dt
            from . import _heavy
            from ._types import Count, Missing
            Counts = list[Count]
        @tool
        def f(day: dt.date, counts: Counts): return [day.year, counts]
    """
    await offer_whole(tools, source, POSTPONED)
    assert await data(tools, day="2024-01-02", counts=["1"]) == [2024, [1]]
    assert not (tools.workspace / "imported").exists()


@pytest.mark.parametrize(
    ("hint", "told"),
    [("Client", "No module named 'absent'"), ("Nowhere", "Nowhere, which its module does not")],
)
async def test_a_type_that_cannot_be_had_is_named(tools, hint, told):
    source = (
        f"if TYPE_CHECKING:\n    from absent import Client\n@tool\ndef f(a: {hint} = None): ..."
    )
    assert told in reasons(await offer(tools, source, POSTPONED))["f"]


GUARDED = """
del WorkspacePath, Context
if TYPE_CHECKING:
    from toolchat import Context, WorkspacePath
"""
HOLDERS = {
    "typed dict": "class Job(TypedDict):\n    path: NotRequired[WorkspacePath]",
    "model": "class Job(BaseModel):\n    path: WorkspacePath",
    "dataclass": "@dataclasses.dataclass\nclass Job:\n    path: WorkspacePath",
    "named tuple": "class Job(typing.NamedTuple):\n    path: WorkspacePath",
    "alias": "Job = TypeAliasType('Job', 'dict[str, WorkspacePath]')",
}


@pytest.mark.parametrize("holder", HOLDERS)
async def test_rules_see_a_path_that_is_imported_for_type_checking(tools, holder):
    await offer_whole(tools, f"{GUARDED}{HOLDERS[holder]}\n@tool\ndef f(job: Job): ...", POSTPONED)
    call = await tools.validate("p.f", job=["a"] if holder == "named tuple" else {"path": "a"})
    assert call.resources.paths == [str(tools.workspace / "a")]


@pytest.mark.parametrize(
    "source",
    [
        "class J(TypedDict):\n    p: WorkspacePath\ndef f(j: J = {'p': 'a'}): ...",
        "class J(TypedDict):\n    p: NotRequired[Annotated[WorkspacePath, Field(default='a')]]\n"
        "def f(j: J = {}): ...",
        "@dataclasses.dataclass\nclass J:\n    p: WorkspacePath = 'a'\ndef f(j: J = J()): ...",
        "P = TypeAliasType('P', 'WorkspacePath')\ndef f(p: P = 'a'): ...",
        "def f(p: Optional[WorkspacePath] = Field('a')): ...",
    ],
)
async def test_rules_see_a_default_path_wherever_it_is(tools, source):
    await offer_whole(tools, f"{GUARDED}{source}\nf = tool(f)", POSTPONED)
    assert (await tools.validate("p.f")).resources.paths == [str(tools.workspace / "a")]


async def test_rules_see_what_goes_into_args_and_kwargs(tools):
    await offer_whole(tools, "@tool\ndef f(*urls: WebUrl, **commands: ShellCommand): ...")
    call = await tools.validate("p.f", urls=["https://a.example"], commands={"x": "ls"})
    assert (call.resources.urls, call.resources.commands) == (["https://a.example"], ["ls"])


@pytest.mark.parametrize("hint", ["Context", "Context | None", "Annotated[Context, 'Ours']"])
async def test_a_context_that_is_imported_for_type_checking_is_filled_in(tools, hint):
    source = f"{GUARDED}@tool\ndef f(context: {hint}, /): return context.result_chars"
    await offer_whole(tools, source, POSTPONED)
    assert properties(tools) == {}
    assert await data(tools) == 4000


async def test_a_context_inside_another_type_is_refused(tools):
    source = "class Job(TypedDict):\n    context: Context\n@tool\ndef f(job: Job): ..."
    assert "a Context must be a parameter of its own" in reasons(await offer(tools, source))["f"]


async def test_an_old_style_recursive_alias_works(tools):
    await offer_whole(tools, "Tree = Union[int, list['Tree']]\n@tool\ndef f(t: Tree): return t")
    assert await data(tools, t=[1, [2, [3]]]) == [1, [2, [3]]]


async def test_an_old_style_recursive_alias_with_a_path_is_refused(tools):
    source = "Tree = Union[WorkspacePath, list['Tree']]\n@tool\ndef f(t: Tree): ..."
    assert "rules cannot see" in reasons(await offer(tools, source))["f"]


OWN_INIT = """
class Job(BaseModel):
    path: WorkspacePath
    def __init__(self, **values):
        super().__init__(**values)
@tool
def f(job: Job, other: Optional[Job] = None): ...
"""


async def test_rules_see_a_path_in_a_model_with_its_own_init(tools):
    await offer_whole(tools, OWN_INIT)
    call = await tools.validate("p.f", job={"path": "a"})
    assert call.resources.paths == [str(tools.workspace / "a")]


async def test_a_misspelt_key_is_refused_in_a_model_with_its_own_init(tools):
    await offer_whole(tools, OWN_INIT)
    assert "paht: no such" in str(await tools.error("p.f", job={"path": "a", "paht": "b"}))


@pytest.mark.parametrize(
    ("hint", "text"),
    [("int | None", "null"), ("Optional[int]", "null"), ("None", "success")],
)
async def test_nothing_is_null_where_the_result_is_optional(tools, hint, text):
    await offer_whole(tools, f"@tool\ndef f() -> {hint}: ...")
    assert await tools.text("p.f") == text


async def test_a_docstring_outranks_a_remark_in_annotated(tools):
    source = """
        @tool
        def f(a: Annotated[int, "cm"], b: Annotated[int, Field(description="Kept.")]):
            "Cut.\\n\\n:param a: The length.\\n:param b: Dropped."
    """
    await offer_whole(tools, source)
    assert [each["description"] for each in properties(tools).values()] == ["The length.", "Kept."]


async def test_a_typed_dict_keeps_its_validators_and_inherited_settings(tools):
    source = """
        import pydantic, typing_extensions
        class Base(typing_extensions.TypedDict):
            __pydantic_config__ = {"str_to_lower": True}
        class Box(Base):
            label: str
            @pydantic.field_validator("label")
            @classmethod
            def strip(cls, label): return label.strip()
        @tool
        def f(box: Box): return box
    """
    await offer_whole(tools, source)
    assert await data(tools, box={"label": " A "}) == {"label": "a"}


@pytest.mark.parametrize(
    "definition",
    [
        "class Job(BaseModel):\n    _db: Absent",
        "@dataclasses.dataclass\nclass Job:\n    db: typing.ClassVar[Absent]",
    ],
)
async def test_the_type_of_what_is_no_field_is_never_evaluated(tools, definition):
    source = f"{definition}\n    size: Later\nLater = int\n@tool\ndef f(job: Job): return job.size"
    await offer_whole(tools, source, POSTPONED)
    assert await data(tools, job={"size": "1"}) == 1


async def test_rules_see_a_path_that_a_decorator_has_annotated(tools):
    source = """
        f = tool(functools.wraps(lambda path: 0)(lambda **values: 0))
        f.__annotations__ = {"path": WorkspacePath}
    """
    await offer_whole(tools, source)
    assert (await tools.validate("p.f", path="a")).resources.paths == [str(tools.workspace / "a")]


async def test_annotations_under_no_type_check_are_no_types(tools):
    await offer_whole(tools, "@tool\n@typing.no_type_check\ndef f(a: 'the count'): return a")
    assert await data(tools, a=1) == 1
