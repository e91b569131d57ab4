"""Makes a virtual environment with no toolchat in it, and with no download."""

import sysconfig
import venv
from importlib import metadata
from pathlib import Path

PYDANTIC = (
    "pydantic",
    "pydantic_core",
    "annotated_types",
    "typing_extensions",
    "typing_inspection",
)


def make_environment(folder, *, with_pydantic=True):
    venv.create(folder, symlinks=True)
    for name in PYDANTIC if with_pydantic else ():
        distribution = metadata.distribution(name)
        for entry in {file.parts[0] for file in distribution.files} - {"__pycache__"}:
            (site_packages(folder) / entry).symlink_to(distribution.locate_file(entry))
    return folder


def site_packages(folder):
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
