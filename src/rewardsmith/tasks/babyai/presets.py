"""Learner settings for BabyAI."""

STEPS = {1: 300_000, 2: 1_500_000}  # by the number of targets

DEFAULTS = {
    "envs": 32,
    "rollout_steps": 64,
    "epochs": 2,
    "minibatches": 4,
    "learning_rate": 2e-3,
    "gae_lambda": 0.9,
    "entropy": 0.002,
    "one_hot": True,
    "shared": (64,),
    "hidden": (64,),
    "activation": "relu",
    "half_precision": True,
    # Objects are rare in the view, and standardised inputs make them stand out.
    "normalize_obs": True,
    # Most early batches meet no reward, and normalising them would blow the critic's noise up into a signal.
    "normalize_reward": False,
    "normalize_advantage": False,
    "reward_scale": 10.0,
    "eval_episodes": 16,
    "final_episodes": 256,
}

# The network and Table III of "Improving Sample Efficiency of Reinforcement Learning with Background Knowledge from
# Large Language Models". What the paper leaves out is as in CleanRL's PPO, which it uses.
PAPER = {
    "envs": 8,
    "rollout_steps": 128,
    "epochs": 4,
    "minibatches": 4,
    "learning_rate": 3e-4,
    "anneal": True,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "clip": 0.1,
    "entropy": 0.01,
    "value_weight": 0.25,  # the table's 0.5 multiplies half the squared error
    "max_grad_norm": 0.5,
    "one_hot": False,
    "half_precision": False,
    "convolutions": (32, 64, 64),
    "shared": (512,),
    "hidden": (),
    "activation": "relu",
    "normalize_obs": False,
    "normalize_reward": False,
    "normalize_advantage": True,
    "reward_scale": 10.0,
}
