"""The tests of callables, hints and finding, on the oldest and the newest Python and pydantic."""

import pytest

from tests.toolsets.harness import Harness
from tests.toolsets.plugins.offering import data, offer_whole, properties
from tests.toolsets.plugins.test_callables import *  # noqa: F403
from tests.toolsets.plugins.test_finding import *  # noqa: F403
from tests.toolsets.plugins.test_hints import *  # noqa: F403
from toolchat.toolsets.environment import Runtime

pytestmark = pytest.mark.real


@pytest.fixture(params=["pinned", "newest"])
def python(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def tools(tmp_path, environment, python):
    harness = Harness(tmp_path, environment)
    harness.runtime = Runtime(python=python)
    yield harness
    await harness.catalog.close()


@pytest.mark.parametrize("python", ["newest"], indirect=True)
async def test_the_type_statement_keeps_a_types_meaning(tools):
    source = """
        if TYPE_CHECKING:
            from decimal import Decimal
        type Pair[T] = tuple[T, T]
        type Tree = WorkspacePath | list[Tree]
        type Price = Annotated[Decimal, "In euros"]
        type Ours = Context
        @tool
        def f[T: int](pair: Pair[WebUrl], price: Price, n: T, c: Ours, tree: Tree = ["a"]): ...
    """
    await offer_whole(tools, source)
    call = await tools.validate("p.f", pair=["https://a.example"] * 2, price=1, n=1)
    assert call.resources.paths == [str(tools.workspace / "a")]
    assert call.resources.urls == ["https://a.example"] * 2
    assert properties(tools)["price"]["description"] == "In euros"


@pytest.mark.parametrize("python", ["newest"], indirect=True)
async def test_djangos_lazy_objects_stay_asleep(tools):
    source = """
        from django.conf import settings
        from django.db import connection
        from django.utils.functional import SimpleLazyObject
        user = SimpleLazyObject(lambda: 1 / 0)
        @tool
        def f(): return settings.configured
    """
    await offer_whole(tools, source)
    assert await data(tools) is False
