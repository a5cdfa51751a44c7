from rewardsmith.core.errors import RewardError
from rewardsmith.search.candidates import Candidate
from rewardsmith.search.loop import Search
from rewardsmith.search.race import Race
from rewardsmith.search.refereeing import ScoreReferee, ranked
from rewardsmith.training.checkpoints import Record
from rewardsmith.training.jobs import Job


def order(early=False, **curves):
    measures = {name: curve if isinstance(curve, dict) else {"score": curve} for name, curve in curves.items()}
    field = [Candidate("", name=name, records=[Record(measures=own)]) for name, own in measures.items()]
    return [candidate.name for candidate in ranked(field, early)]


def test_a_peak_that_did_not_last_loses():
    assert order(peak=[0, 1, 0, 0], steady=[0, 0.5, 0.7, 0.7]) == ["steady", "peak"]


def test_a_tie_goes_to_the_quicker():
    assert order(slow=[0, 0, 0, 1], quick=[0, 1, 1, 1]) == ["quick", "slow"]


def test_progress_ranks_early_but_never_overrules_the_final_score():
    curves = {
        "lucky": {"score": [0.02], "progress": [-9]},
        "near": {"score": [0.01], "progress": [-1]},
        "far": {"score": [0.0], "progress": [-5]},
    }
    assert order(early=True, **curves)[0] == "near"
    assert order(early=False, **curves)[0] == "lucky"


class Scripted:
    """A runner on which a reward named by a number scores that number, and the two best fail at the last stage."""

    def run(self, jobs, label):
        return [
            RewardError("late") if job.share == 1 and job.reward > 2 else Record(measures={"score": [job.reward]})
            for job in jobs
        ]


def test_a_reward_that_fails_late_gives_way_to_the_next():
    field = [Candidate("", reward=score) for score in (1, 2, 3, 4)]
    race = Race(Scripted(), lambda name, reward, seed: Job(None, None, reward, seed, 1, None), [0], ScoreReferee())
    search = Search(None, race, None, field, race.run(field, ""))

    def attempt(candidate):
        if candidate.reward == 2:
            raise RewardError("later still")
        return candidate.reward

    assert search.confirm(attempt) == 1
    assert [candidate.fate for candidate in field] == ["winner", "failed", "failed", "failed"]


def test_prefer_decides_only_between_level_scores():
    curves = {"best": (1.0, -3), "level": (0.97, -1), "still": (0.5, 0)}
    field = [
        Candidate("", name=name, records=[Record(measures={"score": [0, score], "prefer": [0, prefer]})])
        for name, (score, prefer) in curves.items()
    ]
    assert [one.name for one in ScoreReferee().rank(field, early=False)] == ["level", "best", "still"]
