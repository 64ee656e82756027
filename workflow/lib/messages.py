"""What a run says on the terminal. Snakemake's log file still has every line."""

import logging
import sys
import time
from pathlib import Path

import pandas as pd
from snakemake_interface_logger_plugins.common import LogEvent

SECONDS_BETWEEN_LINES = 15


class Progress(logging.Filter):
    """Lets warnings and errors pass, and turns the lines about each job into a count."""

    def __init__(self) -> None:
        super().__init__()
        self.started = self.shown = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if getattr(record, "event", None) == LogEvent.PROGRESS:
            self.show(record.done, record.total)
        return record.levelno >= logging.WARNING

    def show(self, done: int, total: int) -> None:
        now, in_place = time.monotonic(), sys.stderr.isatty() and done < total
        if in_place or done == total or now - self.shown > SECONDS_BETWEEN_LINES:
            self.shown = now
            minutes, seconds = divmod(round(now - self.started), 60)
            line = f"{done:,} of {total:,} jobs ({done / total:.0%}) after {minutes}:{seconds:02}"
            print(line, end="\r" if in_place else "\n", file=sys.stderr, flush=True)


def show_progress(logger: logging.Logger) -> None:
    """Filter what reaches the terminal, and nothing that reaches a file."""
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr:
            handler.addFilter(Progress())


def redirected(keys: list[str], reports: Path) -> str:
    return (
        f"This run changes {', '.join(keys)}, so it writes to {reports}/ and leaves the committed"
        " reports alone. Add run=NAME to --config to choose the folder."
    )


def closing(reports: Path, made: list[Path], scale: str) -> list[str]:
    """The verdicts, if this run judged the claims, and where to find what it made."""
    lines = []
    if (verdicts := reports / "tables" / "claims.csv") in made:
        table = pd.read_csv(verdicts)
        names = table["claim"].astype(str) + table["reading"].map(" ({})".format, "ignore").fillna(
            ""
        )
        for verdict, claims in names.groupby(table["verdict"]):
            lines.insert(0, f"Claims {verdict}: {', '.join(claims)}")
        if scale == "quick":
            lines.append("The quick scale has too few seeds to support conclusions.")
    lines += [
        f"Paper: {path}" for path in made if path.parent == reports and path.stem == "replication"
    ]
    folders = sorted({path.parent for path in made} - {reports})
    return lines + [f"{folder.name.capitalize()}: {folder}/" for folder in folders]
