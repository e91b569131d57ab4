"""What an experiment's runs show, and what they cannot."""

from collections import Counter
from dataclasses import dataclass

from toolchat.devtools.experiments.experiment import Experiment
from toolchat.devtools.experiments.outcomes import Hit, Outcome
from toolchat.devtools.experiments.variants import Variant
from toolchat.util.formatting import format_count, format_dollars, format_duration, pluralize
from toolchat.util.text import one_line

_MAX_NAMES_CHARS = 80


@dataclass(frozen=True)
class SpreadRow:
    outcome: Outcome
    counts: Counter[Variant]


def list_spread(experiment: Experiment) -> list[SpreadRow]:
    """Group the runs by what they did: the commonest first, and failed requests last."""
    rows: dict[str, SpreadRow] = {}
    for variant in experiment.variants:
        for outcome in variant.outcomes:
            if outcome.label not in rows:
                rows[outcome.label] = SpreadRow(outcome, Counter())
            rows[outcome.label].counts[variant] += 1
    return sorted(rows.values(), key=lambda row: (not row.outcome.is_counted, -row.counts.total()))


def list_possible_hits(experiment: Experiment) -> dict[str, Hit]:
    """List what the runs did, and then the other tools, each by its text."""
    calls = [call for row in list_spread(experiment) for call in row.outcome.calls]
    hits = [Hit(call.tool) for call in calls]
    hits += [Hit(call.tool, call.arguments) for call in calls]
    hits += [Hit(), *map(Hit, experiment.source.tools)]
    return {str(hit): hit for hit in hits}


def write_verdict(experiment: Experiment) -> str:
    """Say which variants the best one is ahead of. It is so only where the intervals part."""
    hit = experiment.hit
    if hit is None:
        return ""
    scores = {variant.letter: variant.score(hit) for variant in experiment.variants}
    scores = {letter: score for letter, score in scores.items() if score.runs}
    if not scores:
        return ""
    best = max(scores, key=lambda letter: scores[letter].interval.low)
    interval = scores[best].interval
    if len(scores) == 1:
        return f"{scores[best]} fits a true rate of {interval}, with 95% confidence."

    others = [letter for letter in scores if letter != best]
    close = [letter for letter in others if scores[letter].interval.overlaps(interval)]
    behind = [letter for letter in others if letter not in close]
    sentences = []
    if behind:
        sentences.append(f"{best} is ahead of {_join(behind)}.")
    if close:
        sentences.append(f"{best} cannot be told apart from {_join(close)} yet.")
    return " ".join(sentences)


def list_cautions(experiment: Experiment) -> list[str]:
    """List what makes the runs say less than they seem to, or differ from the recorded request."""
    variants = experiment.variants
    dialect = experiment.source.dialect
    cautions = []
    edited = experiment.edited_tools
    if edited and all(variant.changes.definitions != edited for variant in variants):
        names = one_line(", ".join(edited), _MAX_NAMES_CHARS)
        cautions.append(f"Edited since this request: {names}. v tries the tools as they are now.")
    settings = {variant.letter: _find_fixing_setting(variant) for variant in variants}
    fixed = [letter for letter, setting in settings.items() if setting]
    if fixed:
        causes = " or ".join(dict.fromkeys(filter(None, settings.values())))
        cautions.append(f"With {causes}, repeats of {_join(fixed)} prove little.")
    failures = sum(not each.is_counted for variant in variants for each in variant.outcomes)
    if failures:
        cautions.append(f"Not counted: {pluralize(failures, 'failed request')}.")
    hosted = dict.fromkeys(name for variant in variants for name in variant.hosted_tools)
    if hosted:
        cautions.append(f"Left out, since the provider would run them: {', '.join(hosted)}.")

    # What is only a doubt about a server is settled by its first answer.
    answered = [each.destination for each in variants if any(o.is_counted for o in each.outcomes)]
    for variant in variants:
        destination = variant.destination
        other_api = destination.find_other_api(dialect)
        if other_api is not None and destination not in answered:
            cautions.append(
                f"{destination.place} is set up for the {other_api} API, "
                f"and may not take this {dialect.native.name} request."
            )
    return list(dict.fromkeys(cautions))


def _find_fixing_setting(variant: Variant) -> str:
    body = variant.body
    if body.get("temperature") == 0:
        return "temperature 0"
    if body.get("top_k") == 1:
        return "top_k 1"
    # llama.cpp and Ollama take -1 for a random one.
    if any(body.get(name) not in (None, -1) for name in ("seed", "random_seed")):
        return "a fixed seed"
    return ""


def describe_plan(experiment: Experiment) -> str:
    plan = experiment.plan()
    cost = plan.cost
    if cost is None:
        price = f"about {format_count(plan.tokens)} tokens, price unknown"
    else:
        price = f"about {format_dollars(cost)}" if cost else "free"
    return f"{pluralize(plan.requests, 'request')} to {_join(plan.places)} · {price}"


def describe_cost(variant: Variant) -> str:
    """Say what the runs have cost so far, in tokens if the price is unknown."""
    usage = variant.usage
    if usage.cost is not None:
        return format_dollars(usage.cost)
    return f"{format_count(usage.total)} tok" if usage.total else ""


def describe_time(variant: Variant) -> str:
    seconds = variant.seconds
    return "" if seconds is None else format_duration(seconds)


def write_report(experiment: Experiment) -> str:
    """Write the results as plain text, with each variant's changes in full."""
    hit = experiment.hit
    lines = [f"Hit: {hit or 'not chosen'}"]
    spread = list_spread(experiment)
    for variant in experiment.variants:
        facts = [variant.model, *map(str, variant.changes.fields)]
        if hit is not None:
            score = variant.score(hit)
            facts.append(f"{score} hits (95%: {score.interval})")
        facts += [describe_time(variant), describe_cost(variant)]
        lines += ["", f"{variant.letter}: {' · '.join(filter(None, facts))}"]
        lines += [f"  {name}: {text}" for name, text in variant.changes.list_texts()]
        rows = [row for row in spread if row.counts[variant]]
        lines += [f"  {row.counts[variant]:>3} × {row.outcome.label}" for row in rows]
    lines += ["", *filter(None, [write_verdict(experiment)]), *list_cautions(experiment)]
    return "\n".join(lines).rstrip()


def _join(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} and {names[-1]}"
