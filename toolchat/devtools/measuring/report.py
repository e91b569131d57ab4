"""Puts the tallies of a check into a table, sentences, JSON and JUnit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from toolchat.core.events import Usage
from toolchat.core.tools import Json
from toolchat.devtools.intervals import wilson_interval
from toolchat.devtools.junit import JunitCase, Result, render_junit
from toolchat.devtools.measuring.tally import Tally
from toolchat.util.formatting import format_dollars, format_duration, pluralize
from toolchat.util.text import one_line

_SHORT_TITLE_CHARS = 50
_TITLE_CHARS = 200
_MAX_KIND_CHARS = 80


@dataclass(frozen=True)
class Report:
    tallies_by_model: Sequence[Sequence[Tally]]
    threshold: Fraction
    mask: Callable[[str], str]

    @property
    def tallies(self) -> list[Tally]:
        """They go case by case, so that the models stand next to each other."""
        return [tally for row in zip(*self.tallies_by_model, strict=True) for tally in row]

    @property
    def passes(self) -> bool:
        return all(tally.passes(self.threshold) for tally in self.tallies)

    @property
    def _compares_models(self) -> bool:
        return len(self.tallies_by_model) > 1

    def list_rows(self) -> list[list[str]]:
        """Scripts read the table for one model, so that never gets another column."""
        compared = ["INTERVAL", "MODEL"] if self._compares_models else []
        rows = [["HITS", *compared, "EXPECTED", "PROMPT", "INSTEAD"]]
        for tally in self.tallies:
            if self._compares_models:
                compared = [str(tally.interval), tally.model]
            hits = f"{tally.hits}/{tally.runs}"
            title = self._write_title(tally, _SHORT_TITLE_CHARS)
            rows.append([hits, *compared, tally.case.expected, title, _count_instead(tally)])
        return rows

    def write_total(self) -> str:
        hits = sum(tally.hits for tally in self.tallies)
        runs = sum(tally.runs for tally in self.tallies)
        rate = f"{hits} of {runs} ({hits / runs:.0%})" if runs else "No answer"
        return ", ".join([rate, *_count_missing(self.tallies)])

    def list_warnings(self) -> list[str]:
        return [
            f"{self._name_case(tally)}: {doubt}"
            for tally in self.tallies
            for doubt in _list_doubts(tally)
        ]

    def list_details(self) -> list[str]:
        """These lines say what came instead, how each model did, and where to look next."""
        lines = []
        for tally in self.tallies:
            if tally.examples:
                lines.append(f"{self._name_case(tally)}: {self._judge(tally)}")
                lines += [f"  {line}" for line in _list_examples(tally)]
        lines += [_summarize(tallies) for tallies in self.tallies_by_model if tallies]
        perfect = [tally for tally in self.tallies if 0 < tally.hits == tally.runs]
        # With a single case, a model's line has given its interval already.
        if perfect and len(self.tallies_by_model[0]) > 1:
            runs = min(tally.runs for tally in perfect)
            lines.append(
                f"A case with {runs} of {runs} has the interval {wilson_interval(runs, runs)}."
            )
        kept = [each.session for tally in self.tallies for each in tally.examples if each.session]
        if kept:
            lines.append(f"To look into the first of these runs: toolchat --resume {kept[0]}")
        return lines

    def to_json(self) -> list[Json]:
        return [
            {
                "case": tally.number,
                "title": self._write_title(tally, _TITLE_CHARS),
                "expected": tally.case.expected,
                "model": tally.model,
                "hits": tally.hits,
                "runs": tally.runs,
                "errors": tally.errors,
                "passed": tally.passes(self.threshold),
                "interval": [round(tally.interval.low, 4), round(tally.interval.high, 4)],
                "seconds": round(tally.seconds, 3),
                "cost": tally.usage.cost,
                "examples": tally.examples,
            }
            for tally in self.tallies
        ]

    def to_junit(self, file_name: str) -> bytes:
        suites: dict[str, list[JunitCase]] = {}
        for tally in self.tallies:
            suites.setdefault(f"{file_name} on {tally.model}", []).append(self._to_junit(tally))
        return render_junit("toolchat tools check", suites)

    def _to_junit(self, tally: Tally) -> JunitCase:
        result: Result = "passed" if tally.passes(self.threshold) else "error"
        if tally.is_below(self.threshold):
            result = "failure"
        return JunitCase(
            name=f"case {tally.number}: {self._write_title(tally, _TITLE_CHARS)}",
            result=result,
            seconds=tally.seconds,
            message=self._judge(tally),
            details="\n".join(
                [f"Expected: {tally.case.expected}", *_list_examples(tally), *_list_doubts(tally)]
            ),
        )

    def _judge(self, tally: Tally) -> str:
        parts = [_describe_rate(tally.hits, tally.runs), *_count_missing([tally])]
        if self.threshold < 1 and tally.is_below(self.threshold):
            parts.append(f"below the threshold of {float(self.threshold * 100):g}%")
        return ", ".join(parts)

    def _name_case(self, tally: Tally) -> str:
        model = f" on {tally.model}" if self._compares_models else ""
        return f"Case {tally.number}{model}, {self._write_title(tally, _SHORT_TITLE_CHARS)}"

    def _write_title(self, tally: Tally, max_chars: int) -> str:
        return one_line(self.mask(tally.case.title), max_chars)


def _describe_rate(hits: int, runs: int) -> str:
    if not runs:
        return "no answer"
    return f"{hits} of {runs}, 95% interval {wilson_interval(hits, runs)}"


def _count_instead(tally: Tally) -> str:
    counts = [*tally.instead.most_common(), ("error", tally.errors), ("not run", tally.not_run)]
    return ", ".join(
        f"{one_line(kind, _MAX_KIND_CHARS)} ×{count}" for kind, count in counts if count
    )


def _count_missing(tallies: Sequence[Tally]) -> list[str]:
    parts = []
    if errors := sum(tally.errors for tally in tallies):
        parts.append(pluralize(errors, "error"))
    if not_run := sum(tally.not_run for tally in tallies):
        parts.append(f"{not_run:,} not run")
    return parts


def _list_doubts(tally: Tally) -> list[str]:
    return [f"in {pluralize(count, 'hit')}, {doubt}." for doubt, count in tally.doubts.items()]


def _list_examples(tally: Tally) -> list[str]:
    lines = []
    for example in sorted(tally.examples, key=lambda each: -each.count):
        session = f"session {example.session}  " if example.session else ""
        kind = "" if example.instead in example.detail else f"{example.instead}: "
        lines.append(f"×{example.count}  {session}{kind}{example.detail}")
    others = tally.instead.total() + tally.errors - sum(each.count for each in tally.examples)
    if others:
        lines.append(f"and {others:,} more, not kept")
    return lines


def _summarize(tallies: Sequence[Tally]) -> str:
    runs = sum(tally.runs for tally in tallies)
    parts = [_describe_rate(sum(tally.hits for tally in tallies), runs)]
    if made := runs + sum(tally.errors for tally in tallies):
        parts.append(f"{format_duration(sum(tally.seconds for tally in tallies) / made)} a run")
    usage = sum((tally.usage for tally in tallies), Usage())
    if usage.total:
        parts.append(f"{usage.input:,} tokens in, {usage.output:,} out")
    if usage.cost is not None:
        parts.append(format_dollars(usage.cost))
    models = ", ".join(dict.fromkeys(tally.model for tally in tallies if tally.model))
    return f"{models or 'The model'}: {' · '.join(parts)}"
