"""Code2Reward: a proxy that is learnt from preferences, and a search that it judges."""
