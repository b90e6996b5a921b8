"""Draws the speeds in the JSON files of `ingot-bench`: a panel for each device."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MET, MISSED = "#3b6ea5", "#c0504d"


def speed_panels(files: list[Path]) -> dict[str, list[Any]]:
    """The tables of speeds by hardware. A later file replaces an earlier one's table."""
    tables = {
        (table["hardware"], table["id"]): table
        for file in files
        for table in json.loads(file.read_text(encoding="utf-8"))["tables"]
        if table["ratio_is"] == "speed" and all("ratio" in row for row in table["figures"])
    }
    panels: dict[str, list[Any]] = {}
    # ISPC comes first, and leaves no room for the same kernels beside the weaker peer.
    for (hardware, name), table in sorted(tables.items(), key=lambda row: "ispc" not in row[0][1]):
        if name == "cpu/kernels" and (hardware, "cpu/ispc") in tables:
            continue
        panels.setdefault(hardware, []).append(table)
    return panels


def draw_panel(axes: Axes, hardware: str, tables: list[Any]) -> None:
    first = tables[0]
    rows = [
        (row["name"] if table is first else f"{row['name']} / {table['reference']}", row)
        for table in tables
        for row in table["figures"]
    ]
    bars = axes.barh(
        range(len(rows)),
        [row["ratio"] for _, row in rows],
        tick_label=[label for label, _ in rows],
        color=[MET if row.get("met", True) else MISSED for _, row in rows],
    )
    axes.bar_label(bars, fmt="{:.2f}x", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.18, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(hardware, loc="left", fontsize="medium", fontweight="bold")
    axes.set_xlabel(f"Speed over {first['reference']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="FILE.json")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.svg")
    arguments = parser.parse_args()
    panels = speed_panels(arguments.results)
    if not panels:
        print("No chart: no speed was measured beside a peer")
        return
    mpl.rcParams.update({"font.size": 9, "svg.fonttype": "none", "text.parse_math": False})
    figure = Figure(figsize=(5.5 * len(panels), 4.2), layout="constrained")
    for axes, panel in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        draw_panel(axes, *panel)
    figure.savefig(arguments.output)
    print(f"The chart is {arguments.output}")


if __name__ == "__main__":
    main()
