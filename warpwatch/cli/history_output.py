"""Prints what the history commands found."""

from collections.abc import Iterable
from typing import Any

import click

from warpwatch.cli.output import result_console
from warpwatch.reports.comments import fitted
from warpwatch.reports.document import Document
from warpwatch.reports.escaping import log_line
from warpwatch.reports.folder import json_text
from warpwatch.reports.terminal import print_document


def show_document(document: Document, data: dict[str, Any], output_format: str) -> None:
    if output_format == "json":
        click.echo(json_text(data), nl=False)
    elif output_format == "markdown":
        click.echo(fitted(document, limit=None).encode(), nl=False)
    else:
        print_document(result_console(), document)


def tell(*messages: str) -> None:
    for message in messages:
        click.echo(log_line(message), err=True)


def warn(messages: Iterable[str]) -> None:
    tell(*(f"Warning: {message}" for message in messages))
