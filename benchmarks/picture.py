"""The README's picture, from the run of `make demo`: python benchmarks/picture.py [RUN] [OUT]"""

import json
import sys
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from PIL import Image

from rewardsmith.reporting.statistics import band
from rewardsmith.reporting.summary import DESIGNED, UNSHAPED, Arm, load_summary

LOOKS = {UNSHAPED: ("Unshaped", "#6e7781"), DESIGNED: ("Designed", "#0072b2")}


def draw_curve(axes: Axes, arm: Arm) -> None:
    label, colour = LOOKS[arm.name]
    mean, margin = band(np.asarray(arm.curve.score))
    axes.fill_between(arm.curve.steps, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)
    axes.plot(arm.curve.steps, mean, color=colour, linewidth=2)
    above = {"xytext": (0, 7), "textcoords": "offset points", "ha": "right", "color": colour, "weight": "bold"}
    axes.annotate(f"{label}: {np.mean(arm.final):.0%}", (arm.curve.steps[-1], mean[-1]), **above)


def draw_ending(axes: Axes, arm: Arm, run: Path) -> None:
    label, colour = LOOKS[arm.name]
    with Image.open(run / str(arm.animation)) as animation:
        animation.seek(animation.n_frames - 1)
        axes.imshow(animation.convert("RGB"))
    axes.set(xticks=[], yticks=[])
    axes.set_title(label, color=colour, weight="bold", fontsize=10)
    axes.set_xlabel("An episode's last step")
    axes.spines[:].set_color("#c4cad1")


def main(run: str = "runs/demo", out: str = "docs/demo.png") -> None:
    summary = load_summary(Path(run))
    patch = json.loads(Path(run, "reward.json").read_text())
    weights = {section: patch[section] for section in ("penalties", "shaping", "success") if patch[section]}
    figure = Figure(figsize=(10, 3.9))
    figure.text(0.02, 0.93, "Goal", weight="bold")
    figure.text(0.09, 0.93, f"“{summary.goal}”")
    figure.text(0.02, 0.86, "Reward", weight="bold")
    figure.text(0.09, 0.86, textwrap.shorten(json.dumps(weights), 105), family="monospace")
    curves = figure.add_axes((0.08, 0.13, 0.37, 0.65))
    for left, arm in zip((0.48, 0.74), summary.arms, strict=True):
        draw_curve(curves, arm)
        draw_ending(figure.add_axes((left, 0.13, 0.24, 0.61)), arm, Path(run))
    curves.set(xlabel=f"Environment steps ({len(arm.seeds)} fresh seeds, 95% bands)", ylabel="Landmarks covered")
    curves.set(ylim=(0, 1.08), xmargin=0)
    curves.xaxis.set_major_formatter(EngFormatter(sep=""))
    curves.yaxis.set_major_formatter(PercentFormatter(1))
    curves.locator_params(nbins=5)
    curves.spines[["top", "right"]].set_visible(False)
    figure.savefig(out, dpi=150, metadata={"Software": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
