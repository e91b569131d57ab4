"""Writes counts for the few words that tell the user how a call went."""


def count(number: int, singular: str, plural: str = "") -> str:
    """Write a number with its noun, such as `1 entry` or `3,825 lines`."""
    if number == 1:
        return f"1 {singular}"
    return f"{number:,} {plural or singular + 's'}"


def size(byte_count: int) -> str:
    if byte_count < 1000:
        return count(byte_count, "byte")
    if byte_count < 999_500:
        return f"{byte_count / 1000:.0f} KB"
    return f"{byte_count / 1_000_000:.1f} MB"
