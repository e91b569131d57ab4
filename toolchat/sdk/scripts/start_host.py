"""Starts a host. Its argument is the `__init__.py` of toolchat's own docstring_parser.

Both packages are loaded by path. Adding toolchat's site-packages would leak its other libraries
into the user's project, and the compiled ones fit only one version of Python.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

_DOCSTRING_PARSER = "docstring_parser"


def _load_package(name: str, init_file: Path) -> None:
    spec = spec_from_file_location(name, init_file)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _start_host(docstring_parser_file: Path) -> None:
    _load_package(_DOCSTRING_PARSER, docstring_parser_file)
    from toolchat.sdk.host.__main__ import main

    # The host keeps its copy. The project may have another version, or none.
    for name in list(sys.modules):
        if name.partition(".")[0] == _DOCSTRING_PARSER:
            del sys.modules[name]
    main(is_users_python=True)


# multiprocessing runs this file again in each worker that it spawns, where a plugin needs toolchat.
if __name__ in ("__main__", "__mp_main__"):
    _script = Path(__file__).resolve()
    sys.path[:] = [entry for entry in sys.path if entry != str(_script.parent)]
    _load_package("toolchat", _script.parents[2] / "__init__.py")
if __name__ == "__main__":
    _start_host(Path(sys.argv.pop()))
