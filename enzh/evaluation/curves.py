"""Training curves: reading them from a run's curves.csv, and drawing them."""

import csv
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from enzh.errors import UserError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLES = {"train_loss": "training loss", "valid_loss": "valid loss", "valid_bleu": "valid BLEU"}
Curve = dict[int, float]  # by step


def read_rows(path: Path) -> list[dict[str, str]]:
    """Return each row's cells that are not empty. A row that a kill has cut off may have none."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = [row for row in csv.DictReader(file) if (row.get("step") or "").isdecimal()]
    return [{name: cell for name, cell in row.items() if name and cell} for row in rows]


def read_curves(folder: Path) -> dict[str, Curve]:
    curves: dict[str, Curve] = defaultdict(dict)
    for row in read_rows(folder / "curves.csv"):
        for name in row.keys() - {"step", "seconds"}:
            try:
                curves[name][int(row["step"])] = float(row[name])
            except ValueError:
                raise UserError(f"{folder / 'curves.csv'} has {row[name]!r} for a number") from None
    return curves


def draw_curves(groups: Sequence[tuple[str, Sequence[Path]]]) -> "Figure":
    """Draw a panel for each kind of curve. A group has a label, and its runs share a colour."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise UserError("curves need matplotlib; run: pip install matplotlib") from None

    runs: Mapping[Path, dict[str, Curve]] = {
        folder: read_curves(folder) for _, folders in groups for folder in folders
    }
    further = sorted({name for curves in runs.values() for name in curves} - set(TITLES))
    titles = TITLES | {name: name.replace("_", " ") for name in further}
    figure = Figure(figsize=(4 * len(titles), 4), layout="constrained")
    panels = figure.subplots(1, len(titles), sharex=True)
    legend = {}
    for panel, (name, title) in zip(panels, titles.items(), strict=True):
        panel.set(title=title, xlabel="steps")
        for number, (label, folders) in enumerate(groups):
            for curve in (runs[folder][name] for folder in folders if name in runs[folder]):
                marker = "." if len(curve) < 30 else ""
                style = f"C{number % 10}{marker}-"
                [line] = panel.plot(list(curve), list(curve.values()), style, linewidth=1)
                legend[label.replace("$", r"\$")] = line  # or it would start a formula
    if legend:
        figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=4)
    return figure
