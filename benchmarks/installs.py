"""Install the last commit as a user would, outside the checkout and with no constraints, and run its main job.

    python benchmarks/installs.py python3.11 python3.14

It needs uv and git on PATH. Four installs cover each Python, source and installer twice, and a fifth has the lowest
versions that pyproject.toml allows.
"""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PARTS = ("wheel", "extras", "installs", "lowest")
REPLY = "```python\ndef potential(obs):\n    return 400 * obs[1] ** 2\n```"
DESIGN = """design MountainCar-v0 --goal "Reach the flag." --llm batch:replies --out run --seeds 1 --steps 2048
--set rounds=1 --set candidates=1 --set race_seeds=1 --set workers=1 --set curve_points=2 --set final_episodes=4"""
WRAP = """
import importlib.util, gymnasium, jax, numpy, rewardsmith as rs
assert importlib.util.find_spec("torch") is None, "the core pulled torch"
env = rs.wrap(gymnasium.make("MountainCar-v0"), "run/reward.py", gamma=0.99)
env.reset(seed=0)
obs, reward, _, _, info = env.step(2)
assert abs(reward - info["task_reward"] - 0.99 * 400 * obs[1] ** 2) < 1e-5
rs.load("babyai/pref")
print(f"jax {jax.__version__}, numpy {numpy.__version__}, gymnasium {gymnasium.__version__}")
"""


def run(folder: Path, *command: object, code: int = 0) -> str:
    """What the command prints, once it has exited with `code`."""
    done = subprocess.run([*map(str, command)], cwd=folder, capture_output=True, text=True)
    if done.returncode != code:
        raise SystemExit(f"{shlex.join(done.args)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def version(python: str) -> str:
    return run(ROOT, python, "--version").strip()


def check_wheel(clone: Path, wheel: Path) -> None:
    tracked = set(run(clone / "src", "git", "ls-files").splitlines())
    if missing := tracked - set(zipfile.ZipFile(wheel).namelist()):
        raise SystemExit(f"the wheel lacks {sorted(missing)}")
    data = sum(not name.endswith(".py") for name in tracked)
    print(f"wheel: {wheel.stat().st_size / 1e6:.1f} MB, with all {len(tracked)} files of src/, {data} of them data")


def check_extras(clone: Path, python: str) -> None:
    extras = tomllib.loads((clone / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for choice in [*(f"--extra={extra}" for extra in extras), "--all-extras"]:
        run(clone, "uv", "pip", "compile", "pyproject.toml", choice, "--python", python)
    print(f"{version(python)}: {len(extras)} extras resolve, alone and together")


def install(folder: Path, python: str, installer: str, source: str, *options: str) -> None:
    if installer == "uv":
        run(folder, "uv", "venv", "--python", python, "venv")
        run(folder, "uv", "pip", "install", "--python", "venv", source, *options)
    else:
        run(folder, python, "-m", "venv", "venv")
        run(folder, "venv/bin/pip", "install", "--no-compile", source)


def main_job(folder: Path) -> str:
    """Design from a scripted reply, report and wrap. The result names the main libraries' versions."""
    design = ["venv/bin/rewardsmith", *shlex.split(DESIGN)]
    run(folder, *design, code=3)
    request = json.loads((folder / "replies/requests.jsonl").read_text())
    body = {"choices": [{"message": {"content": REPLY}}]}
    (folder / "replies/1.jsonl").write_text(json.dumps({"custom_id": request["custom_id"], "response": {"body": body}}))
    run(folder, *design)
    if "400 * obs[1]" not in (folder / "run/reward.py").read_text() or not (folder / "run/report.html").is_file():
        raise SystemExit("the run lacks its reward or its report")
    return run(folder, "venv/bin/python", "-c", WRAP).splitlines()[-1]


def add_missing_extra(folder: Path) -> None:
    """Run the very command that a missing extra's message names."""
    needing = [
        "venv/bin/python",
        "-c",
        "from rewardsmith.core.errors import require; require('anthropic', 'anthropic')",
    ]
    run(folder, *shlex.split(run(folder, *needing, code=1).rpartition(" with: ")[2]))
    run(folder, *needing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("oldest")
    parser.add_argument("newest")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part")
    options = parser.parse_args()
    oldest, newest, parts = options.oldest, options.newest, options.only or PARTS
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        os.environ.pop("PYTHONPATH", None)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(top / "compiled")
        run(top, "git", "clone", ROOT, "clone")
        run(top, "uv", "build", "clone", "--out-dir", "dist")  # by way of the source archive, which is so tested too
        (wheel,) = top.glob("dist/*.whl")
        sources = {"wheel": str(wheel), "git URL": f"rewardsmith @ git+{(top / 'clone').as_uri()}"}
        if "wheel" in parts:
            check_wheel(top / "clone", wheel)
        if "extras" in parts:
            check_extras(top / "clone", oldest)
            check_extras(top / "clone", newest)
        plans = [
            (oldest, "uv", "git URL"),
            (newest, "uv", "wheel"),
            (oldest, "pip", "wheel"),
            (newest, "pip", "git URL"),
        ]
        for python, installer, source in plans if "installs" in parts else ():
            folder = Path(tempfile.mkdtemp(dir=top))
            install(folder, python, installer, sources[source])
            versions = main_job(folder)
            add_missing_extra(folder)
            print(f"{version(python)}, {installer}, {source}: designs, reports, wraps, adds an extra ({versions})")
        if "lowest" in parts:
            folder = Path(tempfile.mkdtemp(dir=top))
            lowest = ["--requirements", str(top / "clone/pyproject.toml"), "--resolution", "lowest-direct"]
            install(folder, oldest, "uv", sources["wheel"], *lowest)
            print(f"{version(oldest)}, lowest versions: designs, reports, wraps ({main_job(folder)})")


if __name__ == "__main__":
    main()
