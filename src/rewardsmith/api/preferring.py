"""The labels that `design --preferences` starts from, and whom it asks for more."""

from dataclasses import dataclass
from pathlib import Path

from rewardsmith.api.datasets import refuse_other_spaces
from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import digest
from rewardsmith.data.preference_files import read_csv
from rewardsmith.data.preferences import DATABASE, MODEL, SIMULATED, Preferences
from rewardsmith.data.trajectories import has_dataset, read_dataset
from rewardsmith.labeling.instructions import INSTRUCTIONS, read_instructions
from rewardsmith.llm import LLM
from rewardsmith.preferences.checking import Checker, Lesson
from rewardsmith.preferences.clips import Clips
from rewardsmith.preferences.pool import Pool
from rewardsmith.preferences.teachers import ERROR_RATE, ModelTeacher, SimulatedTeacher, Teacher
from rewardsmith.tasks.task import Task


@dataclass(frozen=True)
class Taste:
    """What a teacher has said so far."""

    lesson: Lesson
    facts: dict[str, str]

    @property
    def digest(self) -> str:
        """A name for the labels and their episodes, wherever they move to."""
        origins = [clip[0].origin for clip in self.lesson.clips.clips]
        return digest(str([(origins[pair.left], origins[pair.right], pair.choice) for pair in self.lesson.pairs]))

    def checker(self, folder: Path, goal: str, llm: LLM, labels: int) -> Checker:
        """It asks the kind of teacher that gave the labels. A person is asked in place of a CSV file."""
        facts, kind = self.facts | {"goal": self.facts.get("goal", goal)}, self.facts.get("teacher")
        teacher: Teacher | None = None
        if kind == SIMULATED:
            teacher = SimulatedTeacher(float(facts.get("error_rate", ERROR_RATE)))
        elif kind == MODEL:
            teacher = ModelTeacher(llm, facts["goal"])
        return Checker(self.lesson, folder, teacher, labels, facts)


def read_taste(given: str | Path, task: Task) -> Taste:
    """`given` is a data set's folder, or its SQLite file or a CSV file within it."""
    path = Path(given)
    file, folder = (path / DATABASE, path) if path.is_dir() else (path, path.parent)
    if not file.is_file():
        raise RewardsmithError(f"there are no labels at {given}; make some with `rewardsmith label`")
    if not has_dataset(folder):
        raise RewardsmithError(f"{file} must be in the folder of the data set whose episodes it compares")
    dataset = read_dataset(folder)
    refuse_other_spaces(dataset.task, task)
    written = {"instructions": read_instructions(folder, None)} if (folder / INSTRUCTIONS).exists() else {}
    if file.suffix.lower() == ".csv":
        clips = Clips(task, dataset.teams())
        return Taste(Lesson(clips, read_csv(file, len(clips.clips))), written)
    pool = Pool(folder, dataset, task, Preferences(file))
    return Taste(Lesson(pool.clips, pool.store.labelled()), pool.store.facts() | written)
