"""The `wavecheck` command."""

import click

from verify.cli import check, lint, opt, prove, run
from verify.cli.common import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="wavecheck")
def main() -> None:
    """Does this rewrite of ACO IR change what the GPU computes?"""


for _command in (check.check, run.run, lint.lint, opt.opt, prove.rules, prove.prove):
    main.add_command(_command)
