"""Finds the branch of a union that an object is meant for."""

from typing import NamedTuple

from toolchat.core.tools import Json
from toolchat.dialects.schemas import allows_type, alternatives, list_constants, type_of


class _Fit(NamedTuple):
    """Fits compare by these counts, in this order. The least is the best."""

    wrong_tags: int
    unmatched_tags: int
    missing_names: int
    unknown_names: int


def list_best_fits(values: Json, branches: list[Json], root: Json) -> list[Json]:
    """List the branches that fit an object best. It need not be valid yet."""
    if len(branches) <= 1:
        return branches
    fits = [_rate_fit(values, branch, root) for branch in branches]
    best = min(fits)
    return [branch for branch, fit in zip(branches, fits, strict=True) if fit == best]


def _rate_fit(values: Json, branch: Json, root: Json) -> _Fit:
    properties = branch.get("properties", {})
    given = {name: value for name, value in values.items() if value is not None}

    wrong_tags = 0
    matching_tags = 0
    for name in given.keys() & properties.keys():
        if isinstance(given[name], dict | list):  # It is no tag, and its schema may be vast.
            continue
        tags = _list_tags(properties[name], root)
        if tags == [given[name]]:
            matching_tags += 1
        elif _is_wrong_tag(given[name], tags):
            wrong_tags += 1

    missing_names = 0
    for name in branch.get("required", ()):
        if name in given:
            continue
        if name not in values or not allows_type(alternatives(properties.get(name), root), "null"):
            missing_names += 1

    return _Fit(
        wrong_tags=wrong_tags,
        unmatched_tags=len(given) - matching_tags,
        missing_names=missing_names,
        unknown_names=len(given.keys() - properties.keys()),
    )


def _list_tags(schema: object, root: Json) -> list[object]:
    """List the values that a property may have, or none if they are not all fixed."""
    tags = []
    for branch in alternatives(schema, root):
        constants = list_constants(branch)
        if not constants and branch.get("type") != "null":
            return []
        tags += constants
    return tags


def _is_wrong_tag(value: object, tags: list[object]) -> bool:
    """A value of another type, such as "2" for 2, may be right once it is mended."""
    return value not in tags and type_of(value) in map(type_of, tags)
