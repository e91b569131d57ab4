"""The command line. A command imports what it needs when it runs, so that the chat paints early."""

import errno
import gc
import sys
from contextlib import suppress

import click

from toolchat.cli.output import INTERRUPTED_STATUS, print_error
from toolchat.cli.streams import discard_unwritable_output, prepare_streams
from toolchat.core.errors import ToolchatError
from toolchat.util.environment import Environment
from toolchat.util.lifetime import signals
from toolchat.util.platform import require_supported_system

_REMEDIES = {
    errno.ENOSPC: "Free some space on the disk.",
    errno.EDQUOT: "Free some space within your quota.",
    errno.EROFS: "Use a place that can be written to.",
}


def main() -> None:
    require_supported_system(sys.argv[1:])
    prepare_streams()
    status: int | str | None
    try:
        signals.catch()
        status = run_command(_import_root(), Environment.current())
    except SystemExit as request:
        status = request.code
    except KeyboardInterrupt:
        status = INTERRUPTED_STATUS
    with signals.stopping_with(lambda: None):
        discard_unwritable_output()
    sys.exit(signals.exit_status() or status)


def _import_root() -> click.Command:
    """Importing makes no garbage, so no collection need walk the modules, now or later."""
    gc.disable()
    from toolchat.cli.root import root

    gc.freeze()
    gc.enable()
    return root


def run_command(command: click.Command, environment: Environment) -> int | None:
    """Run the process's arguments, turn any failure into a sentence, and return the exit status."""
    try:
        status: int | None = command.main(
            prog_name="toolchat",
            obj=environment,
            standalone_mode=False,
        )
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED_STATUS
    except ToolchatError as error:
        _print_failure(str(error))
        return error.exit_status
    except BrokenPipeError:
        return 1
    except OSError as error:
        _print_failure(_describe(error))
        return 1
    except Exception as error:
        _print_failure(environment.log.report(error))
        return 1
    return status


def _describe(error: OSError) -> str:
    remedy = _REMEDIES.get(error.errno or 0, "Check the path, its permissions and the free space.")
    cause = error.strerror or str(error)
    if error.filename is not None:
        cause = f"{error.filename}: {cause}"
    return f"{cause}. {remedy}"


def _print_failure(message: str) -> None:
    with suppress(OSError):  # If stderr is what failed, only the exit status can tell.
        print_error(f"toolchat: {message}")
