"""The tables that speed.py prints."""

import numpy as np

from rewardsmith.reporting.statistics import describe, difference


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)


def speed(result: dict) -> float:
    """Steps a second once compiled, over all cores."""
    return result["steps"] / result["train"]


def whole(result: dict) -> float:
    return result["start"] + result["compile"] + result["train"]


def time_to(target: float, result: dict) -> str:
    """The clock, from the launch, for all seeds to train as far as where their mean curve meets `target`."""
    curve = np.mean([run["curve"] for run in result["runs"]], axis=0)
    if curve.max() < target:
        return "not reached"
    point = int(np.argmax(curve >= target))
    done = point + np.interp(target, curve[point - 1 : point + 1], [0, 1]) if point else 1
    return f"{result['start'] + result['compile'] + result['train'] * done / len(curve):.1f}"


def learners(title: str, target: float, results: dict[str, dict]) -> None:
    """The first result is ours. Ratios above 1 are in our favour."""
    ours, rows = next(iter(results.values())), []
    our_scores = [run["final"] for run in ours["runs"]]
    for name, result in results.items():
        scores = [run["final"] for run in result["runs"]]
        cells = [name, result["layout"], f"{speed(result):,.0f}", f"{speed(ours) / speed(result):.2f}x"]
        cells += [f"{result['steps'] / result['train_cpu']:,.0f}", f"{result['compile']:.1f}"]
        cells += [f"{whole(result):.1f}", f"{whole(result) / whole(ours):.2f}x"] if scores else ["", ""]
        cells += [f"{result['memory'] / 1e9:.2f}"]
        gap = "" if result is ours or not scores else str(difference(our_scores, scores))
        rows.append(cells + ([describe(scores), gap, time_to(target, result)] if scores else [""] * 3))
    header = ["", "Layout", "Steps/s", "Our ratio", "Steps/CPU-s", "Compile, s", "In all, s", "Our ratio in all", "GB"]
    table(title, [*header, "Score", "Ours minus it", f"Seconds to {target}"], rows)


def commands(title: str, results: dict[str, dict], sb3: dict) -> None:
    rows = []
    for name, result in results.items():
        rate = result["steps"] / result["seconds"]
        cells = [f"{result['steps']:,}", f"{result['seconds']:.1f}", f"{rate:,.0f}", f"{rate / speed(sb3):.1f}x"]
        rows.append([name, *cells, f"{result['memory'] / 1e9:.2f}", describe(result["scores"])])
    cells = [f"{sb3['steps']:,}", f"{sb3['train']:.1f}", f"{speed(sb3):,.0f}", "", f"{sb3['memory'] / 1e9:.2f}", ""]
    rows.append(["SB3 on minigrid, start-up aside", *cells])
    table(title, ["", "Steps", "Seconds", "Steps/s", "Ratio to SB3", "GB", "Score"], rows)


def programs(title: str, results: dict[str, list[dict]]) -> None:
    rows = []
    everything = [one for found in results.values() for one in found]
    for name, found in (results | {"all": everything}).items():
        column = {key: np.array([one[key] for one in found]) for key in found[0]}
        ratios = column["cpython"] / column["compiled"]
        cells = [name, str(len(found)), *(f"{np.median(column[key]) * 1e6:,.0f}" for key in ("cpython", "compiled"))]
        cells += [f"{np.median(ratios):,.0f}x ({ratios.min():,.0f} to {ratios.max():,.0f})", str((ratios >= 100).sum())]
        rows.append([*cells, f"{np.median(column['compile']):.2f}", f"{column['agreement'].min():.2%}"])
    header = ["Task", "Programs", "CPython, µs", "Compiled, µs", "Ratio (range)", "At least 100x", "Compile, s"]
    table(title, [*header, "Least agreement"], rows)
