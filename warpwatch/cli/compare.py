"""`warpwatch compare`."""

import sys
from pathlib import Path

import click

from warpwatch.cli.options import config_option, format_option, out_option


@click.command(short_help="Compare two result files.")
@click.argument("base", type=click.Path(path_type=Path))
@click.argument("head", type=click.Path(path_type=Path), required=False)
@click.option("--reader", metavar="NAME", help="The files' format, if it is not to be detected.")
@click.option("--unit", help="For results to which the files give none, such as ms or TFLOP/s.")
@config_option
@format_option
@out_option
def compare(
    base: Path,
    head: Path | None,
    reader: str | None,
    unit: str | None,
    config: Path | None,
    output_format: str,
    out: Path | None,
) -> None:
    """Compare the results in HEAD with those in BASE.

    The files may be of any format that `warpwatch read` takes. Give one file alone if it is a
    table that holds both sides, such as a pasted comment or sweep.

    \b
    Exit status: 0 no regression, 1 a regression, 2 bad input,
    3 nothing could be compared or results are missing.
    """
    from warpwatch import api
    from warpwatch.cli.output import show

    comparison = api.compare(base, head, reader=reader, unit=unit, config=config)
    show(comparison, output_format, out)
    sys.exit(comparison.exit_status)
