"""rejax's PPO as it is published, on our simulator."""

import optax
import rejax
from gymnax.environments import spaces

from peers.plans import Outcome, Plan, Snapshot, compile_over_seeds, dense_layers, rows
from peers.pooled import Pooled
from rewardsmith.networks.features import flat_size


class Gymnax(Pooled):
    """The part of gymnax's interface that rejax uses."""

    default_params = None

    def action_space(self, params):
        return spaces.Discrete(int(self.task.action_space.n))

    def observation_space(self, params):
        return spaces.Box(0, 1, (flat_size(self.task.observation_space, self.settings.one_hot),))

    def reset(self, key, params):
        state = self.first(key)
        return self.observe(state)[0], state

    def step(self, key, state, action, params):
        state, rewards, ended, _ = self.advance(key, state, action[None])
        return self.observe(state)[0], state, rewards[0], ended, {}


def snapshot(algorithm, state, key) -> Snapshot:
    """In place of rejax's evaluation."""
    actor, head = state.actor_ts.params["params"], "action_logits"
    layers = dense_layers(actor["features"]) + dense_layers({head: actor[head]})
    moments = state.obs_rms_state.mean, state.obs_rms_state.var
    return Snapshot(layers, dense_layers(state.critic_ts.params["params"]), moments=moments)


def prepare(plan: Plan):
    settings = plan.setup.settings
    descents, rate = plan.schedule * settings.epochs * settings.minibatches, settings.learning_rate

    def train(key):
        algorithm = rejax.PPO.create(
            env=Gymnax(plan, key),
            agent_kwargs={"hidden_layer_sizes": settings.hidden, "activation": settings.activation},
            total_timesteps=plan.updates * settings.batch,
            eval_freq=plan.every * settings.batch,
            skip_initial_evaluation=True,
            num_envs=settings.envs,
            num_steps=settings.rollout_steps,
            num_epochs=settings.epochs,
            num_minibatches=settings.minibatches,
            learning_rate=optax.linear_schedule(rate, 0, descents) if settings.anneal else rate,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_eps=settings.clip,
            ent_coef=settings.entropy,
            vf_coef=2 * settings.value_weight,  # it halves the squared error
            max_grad_norm=settings.max_grad_norm,
            normalize_observations=settings.normalize_obs,
            normalize_rewards=settings.normalize_reward,
        )
        return algorithm.replace(eval_callback=snapshot).train(key)[1]

    run = compile_over_seeds(train, plan)
    return lambda: [Outcome(rows(snapshots)) for snapshots in run()]
