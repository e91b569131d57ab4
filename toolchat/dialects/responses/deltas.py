"""Puts an item's deltas back in order, where a gateway has swapped or repeated them."""

from toolchat.util.text import repair_surrogates


class Deltas:
    def __init__(self) -> None:
        self._numbered: list[tuple[object, str]] = []

    def add(self, sequence_number: object, text: str) -> None:
        self._numbered.append((sequence_number, text))

    def join_as_they_came(self) -> str:
        return repair_surrogates("".join(text for _, text in self._numbered))

    def join_by_number(self) -> str:
        """Numbers count only if each stands for one delta. Some servers give every event 0."""
        by_number: dict[int, str] = {}
        for number, text in self._numbered:
            if not isinstance(number, int) or by_number.setdefault(number, text) != text:
                return self.join_as_they_came()
        if len(by_number) < 2:
            return self.join_as_they_came()
        return repair_surrogates("".join(by_number[number] for number in sorted(by_number)))
