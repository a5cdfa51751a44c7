"""Prompts are the files in `templates/`. A file of the same name in `$REWARDSMITH_PROMPTS` replaces one."""

import os
import re
import traceback
from pathlib import Path
from typing import Any

import jinja2
import jinja2.sandbox

from rewardsmith.core.documents import read_text
from rewardsmith.core.errors import RewardsmithError, unknown

VARIABLE = "REWARDSMITH_PROMPTS"
LONGEST_PROMPT = 10_000_000
# Notepad may add the .txt. Parts that the user's own templates include start with an underscore.
_MEANT_TO_REPLACE = re.compile(r"[^._].*\.jinja(\.txt)?")


def render(name: str, /, **values: Any) -> str:
    """The template `name`, filled in."""
    packaged = jinja2.PackageLoader(__name__)
    own = _own_templates(packaged)
    loaders = [jinja2.FunctionLoader(lambda file: _source(own.get(file.lower()))), packaged]
    environment = jinja2.sandbox.SandboxedEnvironment(
        loader=jinja2.ChoiceLoader(loaders), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["figure"] = figure
    file, parts, length = f"{name}.jinja", [], 0
    try:
        for part in environment.get_template(file).generate(values):
            parts.append(part)
            if (length := length + len(part)) > LONGEST_PROMPT:
                raise RewardsmithError(f"the prompt template {file} gives more than {LONGEST_PROMPT:,} characters")
    except RewardsmithError:
        raise
    except RecursionError as error:
        raise RewardsmithError(f"the prompt template {file} is nested too deeply, or includes itself") from error
    except Exception as error:  # a template's expressions may raise anything
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if ".jinja" in frame.filename.lower()]
        where = f" at line {frames[-1].lineno} of {frames[-1].filename}" if frames else ""
        raise RewardsmithError(f"the prompt template {file} failed{where}: {error}") from error
    if not (prompt := "".join(parts).strip()) and file in own:
        raise RewardsmithError(f"the prompt template {own[file]} gives no text; delete it to use the packaged one")
    return prompt


def _own_templates(packaged: jinja2.BaseLoader) -> dict[str, Path]:
    """The user's files by their names in lower case. One that would be passed over by mistake is refused."""
    if not (folder := os.environ.get(VARIABLE)):
        return {}
    try:
        own = {path.name.lower(): path for path in Path(folder).expanduser().iterdir()}
    except OSError as error:
        raise RewardsmithError(f"{VARIABLE} must name a folder, but {folder}: {error.strerror}") from error
    known = packaged.list_templates()
    for name in own:
        if _MEANT_TO_REPLACE.fullmatch(name) and name not in known:
            raise RewardsmithError(f"{folder}: {unknown('prompt template', name, known)}")
    return own


def _source(path: Path | None) -> tuple[str, str, None] | None:
    return None if path is None else (read_text(path), str(path), None)


def figure(value: float) -> str:
    """Three significant digits: enough for a model, and few enough that a prompt is the same on any machine."""
    return f"{float(f'{value:.3g}') + 0.0:g}"
