"""Finds the branch of a union that an object is meant for."""

from typing import NamedTuple

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import (
    allows_type,
    alternatives,
    list_constants,
    type_of,
    unwrap,
)


class _Tag(NamedTuple):
    """A value for which a branch has a `const` or an `enum`."""

    place: tuple[str, ...]
    value: object
    allowed: list[object]


class _Fit(NamedTuple):
    """Fits compare by these counts, in this order. The least is the best."""

    wrong_tags: int
    unmatched_tags: int
    missing_names: int
    unknown_names: int


def list_best_fits(values: Json, branches: list[Json], root: Json) -> list[Json]:
    """List the branches that fit an object best. It need not be valid yet."""
    branches = drop_contradicted(values, branches, root)
    if len(branches) <= 1:
        return branches
    fits = [_rate_fit(values, branch, root) for branch in branches]
    best = min(fits)
    return [branch for branch, fit in zip(branches, fits, strict=True) if fit == best]


def drop_contradicted(values: Json, branches: list[Json], root: Json) -> list[Json]:
    """Keep the branches that least often refuse a tag which another branch takes.

    A value that no branch takes is only a mistake, and does not tell which one was meant.
    """
    if len(branches) <= 1:
        return branches
    tags_by_branch = [_find_tags(values, branch, root) for branch in branches]
    taken = {tag.place for tags in tags_by_branch for tag in tags if tag.value in tag.allowed}
    counts = [sum(tag.place in taken and _is_wrong(tag) for tag in tags) for tags in tags_by_branch]
    least = min(counts)
    return [branch for branch, count in zip(branches, counts, strict=True) if count == least]


def _rate_fit(values: Json, branch: Json, root: Json) -> _Fit:
    properties = branch.get("properties", {})
    given = {name: value for name, value in values.items() if value is not None}

    tags = _find_tags(values, branch, root)
    wrong_tags = sum(map(_is_wrong, tags))
    matching_tags = sum(tag.allowed == [tag.value] for tag in tags)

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


def _find_tags(values: Json, schema: Json, root: Json, place: tuple[str, ...] = ()) -> list[_Tag]:
    """List the tags of an object, and of the objects within it."""
    properties = schema.get("properties", {})
    tags = []
    for name in values.keys() & properties.keys():
        value = values[name]
        if isinstance(value, dict):
            tags += _find_tags(value, _find_object(properties[name], root), root, (*place, name))
        elif value is not None and not isinstance(value, list):
            allowed = _list_allowed(properties[name], root)
            if allowed:
                tags.append(_Tag((*place, name), value, allowed))
    return tags


def _find_object(schema: object, root: Json) -> Json:
    """Find the one object that a schema describes. A union may be vast, and is not searched."""
    layers = list(unwrap(schema, root))
    return layers[-1] if layers else {}


def _list_allowed(schema: object, root: Json) -> list[object]:
    """List the values that a property may have, or none if they are not all fixed."""
    tags = []
    for branch in alternatives(schema, root):
        constants = list_constants(branch)
        if not constants and branch.get("type") != "null":
            return []
        tags += constants
    return tags


def _is_wrong(tag: _Tag) -> bool:
    """A value of another type, such as "2" for 2, may be right once it is mended."""
    return tag.value not in tag.allowed and type_of(tag.value) in map(type_of, tag.allowed)
