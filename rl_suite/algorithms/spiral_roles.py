"""Where release 3c4bc95 had SPIRAL's roles."""

from rl_suite.algorithms.spiral import ROLES, Actor, DiscriminatorLearner, Learner, swap_time

__all__ = ["ROLES", "Actor", "DiscriminatorLearner", "Learner", "swap_time"]
