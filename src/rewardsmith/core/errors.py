"""Every refusal is a `RewardsmithError` whose message names the cause and, where there is one, the fix."""

import difflib
import importlib
import importlib.util
import re
import sys
from collections.abc import Iterable
from types import ModuleType


class RewardsmithError(Exception):
    """Bad input, or a failure outside rewardsmith. The command line prints it and exits with `exit_code`."""

    exit_code = 2


class RewardError(RewardsmithError):
    """The reward is at fault. During a search, the message goes back to the model for repair."""


class TaskError(RewardsmithError):
    """The environment or its description is at fault, so no reward can mend it."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not in `known`: the nearest one, or else all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name)[:200], names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"the known ones are: {', '.join(names) or 'none'}"
    return f"unknown {kind} {str(name)[:200]!r}; {hint}"


def require(module: str, extra: str) -> ModuleType:
    """Import a module that an extra provides."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RewardsmithError(f"{module} is needed but did not import ({error}). {install_hint(extra)}") from error


def install_hint(extra: str) -> str:
    """How to add an extra to this Python. The command names its packages, because rewardsmith is not on PyPI."""
    from importlib.metadata import distributions  # slow to import, and `--help` has no use for it

    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    # An environment that uv made has no pip.
    install = f"{python} -m pip install" if importlib.util.find_spec("pip") else f"uv pip install --python {python}"
    listed = "\n".join(line for found in distributions(name="rewardsmith") for line in found.requires or ())
    packages = dict.fromkeys(re.findall(rf"^(.+?); extra == .{extra}.$", listed, re.MULTILINE))
    if not packages:  # a clone that is not installed, or that has gained the extra since
        return f'Install rewardsmith[{extra}] from your clone with: {install} --editable ".[{extra}]"'
    return f"Install rewardsmith[{extra}] with: {install} " + " ".join(f'"{package}"' for package in packages)
