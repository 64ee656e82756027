"""The sfqi command."""


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    from sfqi.cli.parser import build_parser

    options = build_parser().parse_args(arguments)
    try:
        # Imported only now, so that --help and usage errors need not wait for pandas.
        from sfqi.cli.commands import run

        return run(options)
    except KeyboardInterrupt:
        return 130
