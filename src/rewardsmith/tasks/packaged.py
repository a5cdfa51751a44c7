"""What ships beside the built-in tasks: their list, rewards and experiments."""

import tomllib
from pathlib import Path

HERE = Path(__file__).parent


def listing() -> dict[str, str]:
    """One line on each built-in task, by its name or the pattern of its names."""
    return tomllib.loads((HERE / "listing.toml").read_text(encoding="utf-8"))


def rewards() -> dict[str, Path]:
    """Each packaged reward by its name, such as `spread/paper`."""
    return {f"{path.parts[-3]}/{path.stem}": path for path in sorted(HERE.glob("*/rewards/[!_]*"))}


def experiments() -> dict[str, Path]:
    """The config of each experiment that `reproduce` runs."""
    return {path.stem: path for path in sorted(HERE.glob("*/experiments/*.toml"))}
