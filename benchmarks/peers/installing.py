"""Each peer's packages go in a folder of its own, which is laid over this environment. So all sides have one JAX."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from rewardsmith.core.files import digest

REQUIREMENTS = Path(__file__).parent / "requirements"
FOLDER = Path(__file__).resolve().parents[2] / "runs" / "peers"
IPPO = "jaxmarl-0.0.2/baselines/IPPO/ippo_mpe.py"


def folder(peer: str) -> Path:
    """Where `peer` is installed. A change to a pin changes the place."""
    return FOLDER / digest("".join(path.read_text() for path in sorted(REQUIREMENTS.glob("*.txt")))) / peer


def install(peer: str) -> None:
    """Fill the folder of `peer`, if it needs one and that is not there yet."""
    requirements, source = REQUIREMENTS / f"{peer}.txt", REQUIREMENTS / f"{peer}-source.txt"
    if not requirements.exists() or folder(peer).exists():
        return
    print(f"Installing {peer} in {folder(peer)}", file=sys.stderr)
    folder(peer).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        packages = Path(scratch, "packages")
        _pip("install", "--no-compile", "--target", packages, "-r", requirements)
        if source.exists():
            _pip("download", "--dest", scratch, "-r", source)
            with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                archive.extract(IPPO, packages, filter="data")
        shutil.move(packages, folder(peer))


def _pip(*arguments: str | Path) -> None:
    done = subprocess.run([sys.executable, "-m", "pip", *arguments, "--no-deps", "-q"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"pip failed:\n{done.stderr[-2000:]}")
