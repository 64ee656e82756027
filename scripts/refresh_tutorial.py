"""Run the commands of docs/tutorial.md, and put in their output and the report's picture.

It needs Chromium.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/tutorial.md"
# A command follows a "$ ", and its output runs up to the next command or the block's end.
EXCHANGE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n(?:(?!\$ |```).*\n)*", re.M)
HEIGHT = 918  # of the picture, in pixels


def with_real_output(page: str, folder: Path) -> str:
    shutil.copytree(ROOT / "examples", folder / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(exchange: re.Match) -> str:
        output = subprocess.run(
            ["bash", "-c", exchange[1]],
            cwd=folder,
            env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ).stdout
        return f"$ {exchange[1]}\n" + re.sub("sfqi: compiling.*\n", "", output)

    return EXCHANGE.sub(run, page)


def photograph(report: Path, picture: Path) -> None:
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--hide-scrollbars", "--window-size=880,1500", f"--screenshot={picture}"]
    subprocess.run(["chromium", *flags, report.as_uri()], check=True, capture_output=True)
    image = Image.open(picture).convert("RGB").crop((0, 0, 880, HEIGHT))
    image = ImageOps.expand(image.crop(ImageOps.invert(image).getbbox()), 16, "white")
    image.save(picture, optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        PAGE.write_text(with_real_output(PAGE.read_text("utf-8"), Path(folder)), "utf-8")
        photograph(Path(folder, "demo/report.html"), ROOT / "docs/images/report.png")
    print("refreshed tutorial.md; check that its words still fit the output")
