"""The command line. Only the module of the requested command is imported."""

import errno
import gc
import glob
import io
import os
import pkgutil
import sys

import click

from beautydesk import __version__
from beautydesk.cli.terminal import print_message
from beautydesk.util.errors import ModelUnavailableError, UserError
from beautydesk.util.skip_reasons import format_os_error

_GC_THRESHOLD = 100_000  # A large directory allocates millions of small objects, and no cycles.
_COMMANDS = {
    "add-to-menu": "window:add_to_menu",
    "best-take": "best_take:best_take",
    "delete-profile": "maintenance:delete_profile",
    "evaluate": "evaluate:evaluate",
    "explain": "explain:explain",
    "export": "ratings:export",
    "forget": "maintenance:forget",
    "import": "ratings:import_",
    "load-profile": "maintenance:load_profile",
    "morph": "morph:morph",
    "prefer": "prefer:prefer",
    "profiles": "maintenance:profiles",
    "rank": "rank:rank",
    "recover": "maintenance:recover",
    "save-profile": "maintenance:save_profile",
    "stills": "stills:stills",
    "use": "maintenance:use",
    "window": "window:window",
}
"""Maps each command's name to its module in this package and its name in that module."""


class _CommandGroup(click.Group):
    """A group that imports commands on demand, and passes other arguments to `window`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return pkgutil.resolve_name(f"{__name__}.{_COMMANDS[name]}") if name in _COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args else ""
        option_length = 2 if first == "--profile" else int(first.startswith("--profile="))
        if option_length and (rest := args[option_length:]) and rest[0] in _COMMANDS:
            first, args = rest[0], [rest[0], *args[:option_length], *rest[1:]]
        elif first == "help" and not os.path.exists(first):
            return self.parse_args(ctx, [*args[1:2], "--help"])
        if first not in (*_COMMANDS, "-h", "--help", "--version"):
            if first and not first.startswith("-") and not os.path.exists(first):
                names = ", ".join(name for name in self.list_commands(ctx) if name != "window")
                raise UserError(f"“{first}” is neither a folder nor a command ({names}).")
            args = ["window", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_CommandGroup,
    subcommand_metavar="[FOLDER] | COMMAND ...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="BeautyDesk")
def cli() -> None:
    """Learn your taste in faces, rank photos by it, and morph a face along it.

    Without a command, opens the window, and adds FOLDER to the faces to sort.
    `beautydesk COMMAND --help` lists a command's options.
    """


def main() -> None:
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()
    gc.set_threshold(_GC_THRESHOLD)
    _prepare_streams()
    arguments = sys.argv[1:]
    if sys.platform == "win32":
        arguments = [item for argument in arguments for item in expand_argument(argument)]
    try:
        cli(arguments, prog_name="beautydesk", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        print_message(f"Error: {_format_usage_error(error)}")
        sys.exit(error.exit_code)
    except UserError as user_error:
        advice = ""
        if isinstance(user_error, ModelUnavailableError) and user_error.optional:
            advice = " To rank without it: `beautydesk use classic`."
        print_message(f"Error: {user_error}{advice}")
        sys.exit(1)
    except OSError as error:
        if error.filename:
            print_message(f"Error: Cannot access {error.filename}: {format_os_error(error)}.")
        elif error.errno not in (errno.EPIPE, errno.EINVAL):  # EINVAL is Windows's broken pipe.
            print_message(f"Error: Input or output failed: {format_os_error(error)}.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Exiting flushes again.
        sys.exit(1)
    except click.Abort:
        sys.exit(130)
    finally:
        gc.freeze()  # Spares the interpreter's shutdown its full collections.


def expand_argument(argument: str) -> list[str]:
    """Expand ~, * and ? in `argument`, which Windows shells leave to the program.

    Click's own expansion would also treat brackets as a pattern, and match "Trip 1" for "Trip [1]".
    """
    path = os.path.expanduser(argument) if argument.startswith(("~\\", "~/")) else argument
    matches = glob.glob(path.replace("[", "[[]")) if "*" in path or "?" in path else []
    return sorted(matches) or [path]


def _format_usage_error(error: click.ClickException) -> str:
    """Return the message of `error` on one line, followed by the command that prints help."""
    context = error.ctx if isinstance(error, click.UsageError) else None
    command = context.command_path if context and not context.command.hidden else "beautydesk"
    return f"{' '.join(error.format_message().split())} See `{command} --help`."


def _prepare_streams() -> None:
    """Set stdout and stderr to UTF-8, replacing a missing stream with the null device."""
    for name, errors in (("stdout", "surrogateescape"), ("stderr", "backslashreplace")):
        if getattr(sys, name) is None:
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, "w")))
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
