"""The four bonuses, by name."""

from typing import get_args

from rewardsmith.core.errors import TaskError
from rewardsmith.core.transition import Tree
from rewardsmith.networks.features import flat_size, flatten
from rewardsmith.tasks.task import Task
from rewardsmith.training.bonuses import language
from rewardsmith.training.bonuses.bonus import Bonus, Term
from rewardsmith.training.bonuses.distillation import OUTPUTS, Distillation
from rewardsmith.training.settings import BonusName, Settings

NAMES: tuple[str, ...] = get_args(BonusName)
MESSAGE_WEIGHT = 0.5


def build(task: Task, settings: Settings) -> Bonus | None:
    """The bonus that `settings` names, if any. Building it once leaves on disk whatever needs a pretrained model."""
    if settings.bonus is None:
        return None
    space, one_hot, captioner = task.observation_space, settings.one_hot, task.captioner
    of_obs = Distillation(lambda obs: flatten(space, obs, one_hot), flat_size(space, one_hot))
    noveld = Term(of_obs, identify=lambda obs: obs)
    if settings.bonus == "rnd":
        return Bonus((Term(of_obs),))
    if settings.bonus == "noveld":
        return Bonus((noveld,))
    if not captioner.phrases:
        raise TaskError(
            f"the bonus {settings.bonus} needs captions made of fixed phrases, and {task.name} has none; "
            "use rnd or noveld"
        )

    def caption(obs: Tree) -> Tree:
        return language.phrase_ids(captioner, obs)

    words = language.word_table(captioner.phrases)
    of_caption = Distillation(lambda obs: language.pool(words, caption(obs)), words.shape[1])
    if settings.bonus == "l-noveld":
        return Bonus((noveld, Term(of_caption, identify=caption, weight=MESSAGE_WEIGHT)))
    sentences = language.sentence_table(captioner.phrases, OUTPUTS)
    return Bonus((Term(of_caption._replace(target=lambda obs: language.pool(sentences, caption(obs)))),))
