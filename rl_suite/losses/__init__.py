"""Losses and targets as pure functions. Names carry time: `v_tm1` comes a step before `r_t`."""
