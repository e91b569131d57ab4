"""Says why a value does not fit. Within a union, it follows the branch that the call meant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jsonschema import ValidationError
from jsonschema.exceptions import relevance

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import allows_type, alternatives, type_of
from toolchat.dialects.schemas.unions import drop_contradicted, list_best_fits
from toolchat.util.text import one_line

_WHOLE = "arguments"

# These also fail whenever the subschema that describes a value does.
_SECONDARY_KEYWORDS = ("unevaluatedProperties", "unevaluatedItems")


@dataclass(frozen=True)
class _Member:
    """One entry of an `anyOf` or `oneOf`. If it is itself a union, it has several branches."""

    branches: list[Json]
    errors: list[ValidationError]


def explain_mismatch(errors: Sequence[ValidationError], root: Json, whole: str = _WHOLE) -> str:
    """Name one place, which may be the `whole`, and what is wrong there. There must be an error."""
    error = _choose_error(errors)
    explanation = _explain_union(error, root) if error.context else _describe(error)
    return re.sub(f"^{_WHOLE}(?=: )", whole, explanation)


def _explain_union(union: ValidationError, root: Json) -> str:
    value = union.instance
    members = _list_members(union, root)
    members = _keep(members, [each for each in _list_branches(members) if _takes(each, value)])
    if isinstance(value, dict):
        members = _keep(members, drop_contradicted(value, _list_branches(members), root))

    # With a tag that is missing or unknown, a guess could steer the model to another operation.
    shared_fault = _find_shared_fault(members)
    if shared_fault is not None:
        return shared_fault

    if isinstance(value, dict):
        members = _keep(members, list_best_fits(value, _list_branches(members), root))
    if len(members) == 1:
        return explain_mismatch(members[0].errors, root)
    return _list_reasons(union, members)


def _list_members(union: ValidationError, root: Json) -> list[_Member]:
    schemas: Any = union.validator_value
    members = []
    for index, errors in _group_by_member(union).items():
        members.append(_Member(alternatives(schemas[index], root), errors))
    return members


def _group_by_member(union: ValidationError) -> dict[str | int, list[ValidationError]]:
    groups: dict[str | int, list[ValidationError]] = {}
    for error in union.context:
        if error.relative_schema_path:  # A member that is `false` has no path.
            groups.setdefault(error.relative_schema_path[0], []).append(error)
    return groups


def _list_branches(members: list[_Member]) -> list[Json]:
    return [branch for member in members for branch in member.branches]


def _takes(branch: Json, value: object) -> bool:
    return allows_type([branch], type_of(value))


def _keep(members: list[_Member], branches: list[Json]) -> list[_Member]:
    """Keep the members that have one of these branches, or all if none has."""
    kept = []
    for member in members:
        own_branches = [branch for branch in member.branches if branch in branches]
        if own_branches:
            kept.append(_Member(own_branches, member.errors))
    return kept or members


def _find_shared_fault(members: list[_Member]) -> str | None:
    """Describe a fault that the call has whichever of several members it meant."""
    if len(members) < 2:
        return None
    groups = [member.errors for member in members]
    for place, refusals in _find_shared_tag_errors(groups).items():
        allowed = dict.fromkeys(repr(tag) for error in refusals for tag in _list_allowed(error))
        message = f"{refusals[0].instance!r} is not one of [{', '.join(allowed)}]"
        return f"{place}: {one_line(message, 300)}"

    faults = [{_describe(error) for error in group if not error.context} for group in groups]
    return min(set.intersection(*faults), default=None)


def _find_shared_tag_errors(
    groups: list[list[ValidationError]],
) -> dict[str, list[ValidationError]]:
    """Gather the errors of `const` and `enum` at each place where every group has one."""
    if not groups:
        return {}
    first, *others = map(_find_tag_errors, groups)
    shared = {}
    for place, errors in first.items():
        if all(place in other for other in others):
            shared[place] = errors + [error for other in others for error in other[place]]
    return shared


def _find_tag_errors(errors: list[ValidationError]) -> dict[str, list[ValidationError]]:
    found = {}
    for error in errors:
        if error.validator in ("const", "enum"):
            found[_name_place(error)] = [error]
        else:
            found |= _find_shared_tag_errors(list(_group_by_member(error).values()))
    return found


def _list_allowed(error: ValidationError) -> list[Any]:
    allowed: Any = error.validator_value
    return [allowed] if error.validator == "const" else list(allowed)


def _list_reasons(union: ValidationError, members: list[_Member]) -> str:
    reasons = []
    for member in members:
        error = _choose_error(member.errors)
        reason = one_line(error.message, 100)
        if error.relative_path:
            reason = f"{_name_place(error)}: {reason}"
        reasons.append(reason)
    listed = "; or ".join(dict.fromkeys(reasons)) or "there is none"
    return f"{_name_place(union)}: {one_line(f'no allowed form fits: {listed}', 400)}"


def _choose_error(errors: Sequence[ValidationError]) -> ValidationError:
    causes = [error for error in errors if error.validator not in _SECONDARY_KEYWORDS]
    return max(causes or errors, key=relevance)


def _describe(error: ValidationError) -> str:
    return f"{_name_place(error)}: {one_line(error.message, 300)}"


def _name_place(error: ValidationError) -> str:
    return error.json_path.removeprefix("$").lstrip(".") or _WHOLE
