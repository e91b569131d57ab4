"""Keeps one finding for each fault, however many requests or calls show it."""

import re
from collections.abc import Callable, Hashable

from toolchat.core.diagnosis import Diagnosis
from toolchat.devtools.why.findings import Excerpt, Finding
from toolchat.util.masking import Masker

# Counts, waits and ids change between two refusals of one kind.
_NUMBERED_WORD = re.compile(r"[\w.-]+")


class Tally:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._findings: dict[Hashable, Finding] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    def add(
        self,
        diagnosis: Diagnosis,
        cut_excerpt: Callable[[], Excerpt | None],
        identity: Hashable,
    ) -> Finding:
        """Note a fault. Of those with one rule and an equal identity, the first is shown."""
        key = (diagnosis.culprit, diagnosis.rule, identity)
        if key not in self._findings:
            self._findings[key] = Finding.of(diagnosis, self._masker, cut_excerpt())
        finding = self._findings[key]
        finding.shows_in(diagnosis.request, diagnosis.call)
        return finding


def blank_numbers(text: str) -> str:
    return _NUMBERED_WORD.sub(lambda word: "" if re.search(r"\d", word[0]) else word[0], text)
