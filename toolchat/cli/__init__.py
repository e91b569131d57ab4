"""The command line. A command imports what it needs when it runs, so that the chat paints early."""

import io
import os
import sys

import click

from toolchat.cli.headless import INTERRUPTED_STATUS
from toolchat.cli.output import print_error
from toolchat.cli.root import root
from toolchat.core.errors import ToolchatError
from toolchat.util.environment import Environment


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack the model's script.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run_command(root, Environment.current()))


def run_command(command: click.Command, environment: Environment) -> int | None:
    """Run the process's arguments, turn any failure into a sentence, and return the exit status."""
    try:
        status: int | None = command.main(
            prog_name="toolchat",
            obj=environment,
            standalone_mode=False,
        )
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED_STATUS
    except ToolchatError as error:
        print_error(f"toolchat: {error}")
        return error.exit_status
    except BrokenPipeError:
        # Otherwise Python's last flush would print the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print_error(f"toolchat: {error}. Check the path, its permissions and the free space.")
        return 1
    except Exception as error:
        print_error(f"toolchat: {environment.log.report(error)}")
        return 1
    return status
