"""Writes numbers for people to read."""


def format_count(count: int) -> str:
    """Write a count in few characters, such as `950`, `8.2k` or `1M`."""
    if count < 1000:
        return str(count)
    if count < 999_950:
        return _one_decimal(count / 1000) + "k"
    return _one_decimal(count / 1_000_000) + "M"


def _one_decimal(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0")


def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s"


def format_dollars(dollars: float) -> str:
    if dollars < 1:
        return f"${dollars:.4f}"
    return f"${dollars:.2f}"


def pluralize(count: int, noun: str) -> str:
    """Write a count with its regular noun, such as `1 call` or `1,200 calls`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"
