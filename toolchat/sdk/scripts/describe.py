"""Prints what this interpreter is, as a line of JSON. It has to parse in any Python, even 2."""

import json
import sys

if __name__ == "__main__":
    pydantic = ""
    if sys.version_info[:2] >= (3, 8):  # noqa: UP036
        from contextlib import suppress
        from importlib import metadata

        with suppress(metadata.PackageNotFoundError):
            pydantic = metadata.version("pydantic")

    facts = {
        "version": list(sys.version_info[:2]),
        "executable": sys.executable,
        "prefix": sys.prefix,
        "pydantic": pydantic,
    }
    sys.stdout.write("\n" + json.dumps(facts) + "\n")
