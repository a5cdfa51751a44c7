import jax
import numpy as np
import pytest

import rewardsmith as rs
from rewardsmith.data.preferences import Pair
from rewardsmith.knowledge.preferences import preference_loss
from rewardsmith.preferences.pairing import least_sure, random_pairs
from rewardsmith.preferences.proxy import Labels, fit_proxy, length_warning, proxy_scores
from rewardsmith.preferences.teachers import SimulatedTeacher
from rewardsmith.training.jobs import bind

PLACES = np.linspace(0, 24, 60)


def taught(clips, count, teacher):
    drawn = random_pairs(np.arange(len(clips.clips)), [], count)
    pairs = [Pair(index, *pair, None, None) for index, pair in enumerate(drawn)]
    return Labels.of(
        [pair._replace(choice=choice) for pair, choice in zip(pairs, teacher.choose(clips, pairs), strict=True)]
    )


@pytest.fixture(scope="module")
def proxy(make_clips):
    clips = make_clips(PLACES, [8, 84] * 30, PLACES)
    return fit_proxy(clips, taught(clips, 400, SimulatedTeacher()))


@pytest.mark.parametrize("size", [1, 1000])
def test_the_teachers_error_rate_holds_for_returns_of_any_size(make_clips, size):
    returns = size * (1 + PLACES / 100)
    labels = taught(make_clips(PLACES, [3] * 60, returns), 1500, SimulatedTeacher(0.1))
    assert labels.accuracy(labels.margins(returns)) == pytest.approx(0.9, abs=0.02)
    scores = (size * returns[labels.pairs]).astype(np.float32)
    assert np.isfinite(jax.value_and_grad(lambda scores: preference_loss(scores, labels.signs).sum())(scores)[1]).all()
    assert np.isfinite(preference_loss(scores, labels.signs)).all()


def test_the_proxy_learns_the_order_from_noisy_labels(proxy, make_clips):
    assert 0.8 < proxy.record.figures["held_out_accuracy"] < 0.95
    assert (np.diff(proxy_scores(proxy, make_clips([2, 9, 15, 22], [20] * 4))) > 0).all()
    assert length_warning(proxy) == []


def test_a_score_depends_on_neither_length_nor_the_other_clips(proxy, make_clips):
    (alone,) = proxy_scores(proxy, make_clips([5], [8]))
    together = proxy_scores(proxy, make_clips([20, 5, 5, 5], [84, 8, 84, 5000]))
    assert together[1:] == pytest.approx([alone] * 3, abs=1e-4)


def test_labels_that_follow_length_are_pointed_out(make_clips):
    lengths = [8, 84] * 30
    clips = make_clips(PLACES, lengths, lengths)
    assert (
        "length of the clips alone predicts 100%"
        in length_warning(fit_proxy(clips, taught(clips, 99, SimulatedTeacher(0))))[0]
    )


def test_as_a_reward_it_pays_an_episode_its_score_for_each_step(proxy, make_clips, tmp_path):
    clips = make_clips([3, 20], [8, 30])
    clips.clips[1][0].obs[:10] = 1
    proxy.write(tmp_path)
    function, (transitions, active) = bind(rs.load(tmp_path), clips.task, 0.99), clips.streams
    states = jax.vmap(lambda view: function.init(view))(jax.tree.map(lambda leaf: leaf[0], transitions.before))
    paid = np.where(active, function.pay(states, transitions)[1].value, 0).sum(0)
    assert paid / clips.lengths == pytest.approx(proxy_scores(proxy, clips) / proxy.record.spread, abs=1e-3)


def test_too_few_labels_are_refused(make_clips):
    clips = make_clips(PLACES, [3] * 60)
    with pytest.raises(rs.RewardsmithError, match="only 0 labels prefer one side"):
        fit_proxy(clips, taught(clips, 50, SimulatedTeacher()))


def test_new_pairs_are_new_and_go_where_the_members_disagree():
    groups, scores = np.arange(6), np.zeros((6, 2))
    scores[5] = 3, -3
    asked = [Pair(0, 5, 0, "left", "person")]
    assert sorted(map(sorted, least_sure(scores, groups, asked, 4))) == [[1, 5], [2, 5], [3, 5], [4, 5]]
    assert len(random_pairs(groups, asked, 100)) == 14


def test_one_long_clip_keeps_its_place_among_short_ones(make_clips):
    lengths = [3] * 5 + [900] + [3] * 5
    assert make_clips([0] * 11, lengths, range(11)).measures["score"].tolist() == list(range(11))
