"""The sfqi command."""

import sys


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    from sfqi.cli.parser import parse

    options = parse(sys.argv[1:] if arguments is None else arguments)
    try:
        # Imported only now, so that --help and usage errors need not wait for pandas.
        from sfqi.cli.commands import run

        return run(options)
    except KeyboardInterrupt:
        return 130
