"""Run the examples of audit.md, library.md and studies.md, and draw their pictures."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs/images"


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def names_of(code: str) -> dict:
    names: dict = {}
    exec(code, names)
    return names


def audit() -> None:
    cases = names_of("".join(blocks("audit.md", "python")))["cases"]
    axes = Figure(figsize=(6.5, 2.8), layout="constrained").subplots()
    for (share, rows), marker in zip(cases.groupby("share"), "os^", strict=True):
        errors = rows["objective_error"].clip(lower=1e-12)
        axes.semilogx(errors, rows["problem"], marker, fillstyle="none", label=f"share {share}")
    axes.axvline(1e-6, color="0.3", linestyle=":", label="tolerance")
    axes.set_xlabel("objective_error, with smaller ones drawn at 1e-12")
    axes.figure.legend(loc="outside right upper", frameon=False)
    axes.figure.savefig(IMAGES / "audit.png", dpi=110)


def path() -> None:
    solutions = names_of(blocks("library.md", "python")[0])["path"]
    lams = [solution.lam for solution in solutions]
    lengths = np.array([np.linalg.norm(solution.weights, axis=1) for solution in solutions])
    axes = Figure(figsize=(6.5, 2.8), layout="constrained").subplots()
    axes.semilogx(lams, lengths[:, :3], label=[f"feature {j}" for j in range(3)])
    axes.semilogx(lams, lengths[:, 3:].max(axis=1), color="0.5", label="largest other")
    axes.set(xlabel="λ", ylabel="Length of the weights", xlim=(lams[0], lams[-1]))
    axes.figure.legend(loc="outside right upper", frameon=False)
    axes.figure.savefig(IMAGES / "path.png", dpi=110)


def compare() -> None:
    with TemporaryDirectory() as folder:
        Path(folder, "mine.yaml").write_text(blocks("studies.md", "yaml")[0], "utf-8")
        command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "2"]
        subprocess.run(
            [*command, "fig_compare", "--configfile", "mine.yaml"], cwd=folder, check=True
        )
        shutil.copy(Path(folder, "reports/mine/figures/fig_compare.png"), IMAGES / "compare.png")


if __name__ == "__main__":
    audit()
    path()
    compare()
