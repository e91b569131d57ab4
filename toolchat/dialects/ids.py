"""Makes ids for calls that have none, or one that a server would refuse."""

import hashlib
import os

SHORT_ID_CHARS = 9


def short_id(seed: str) -> str:
    """Derive nine letters and digits, which is the one form that every server accepts."""
    return hashlib.sha256(seed.encode()).hexdigest()[:SHORT_ID_CHARS]


def random_id() -> str:
    return short_id(os.urandom(8).hex())
