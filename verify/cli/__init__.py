"""The `wavecheck` command. A command's module is imported only when it runs, so that help comes at once."""

import gc
import os
import signal
import sys
import threading
from importlib import import_module
from typing import Any

import click

_COMMANDS = {
    "check": ("check", "Test and prove pairs, shaders and drivers' logs."),
    "watch": ("watch", "Run a Vulkan program, and check the shaders that it compiles."),
    "explain": ("explain", "Say on which targets, and in which modes, a pair holds."),
    "export": ("export", "Print a pair as a test for Mesa, or as a bug report."),
    "run": ("run", "Run a program and show its values."),
    "lint": ("lint", "Check that programs can be encoded."),
    "opt": ("opt", "Print the optimised program."),
    "rules": ("prove", "List the rules."),
    "prove": ("prove", "Prove rules, built in or from a file."),
    "mutate": ("mutate", "Break rules on purpose, to test the checker."),
    "fuzz": ("fuzz", "Generate programs, optimise them and check the result."),
    "capture": ("capture", "Compile shaders with RADV, and write their pairs."),
    "hunt": ("hunt", "Look for bugs in RADV with generated shaders."),
}
"""For each, its module and its line in the help."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{_COMMANDS[cmd_name][0]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        ended_by = signal.SIGINT
        # A check makes many small objects and few cycles. By default a tenth of its time goes to looking for them.
        gc.set_threshold(200_000)
        # Nothing here multiplies large matrices, and idle threads would take time from the workers.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

        def terminate(*_: object) -> None:
            """SIGTERM ends a command as Ctrl-C does."""
            nonlocal ended_by
            ended_by = signal.SIGTERM
            raise KeyboardInterrupt

        is_main = threading.current_thread() is threading.main_thread()
        earlier = signal.signal(signal.SIGTERM, terminate) if is_main else None
        try:
            from verify.cli.common import ending_cleanly

            with ending_cleanly():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(128 + ended_by)
        finally:
            if earlier is not None:
                signal.signal(signal.SIGTERM, earlier)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="wavecheck")
def main() -> None:
    """Does this rewrite of ACO IR change what the GPU computes?

    `wavecheck COMMAND --help` lists a command's flags, with an example.
    """
