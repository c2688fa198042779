"""`hydra/sweeper=pbt`. Hydra imports this at every start, so the work is elsewhere."""

from typing import Any

from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class PopulationSweeper(Sweeper):
    def __init__(self, **settings: Any) -> None:
        """They are read from the whole config, and checked, when the sweep starts."""

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._config = config
        self._launcher: Any = Plugins.instance().instantiate_launcher(
            hydra_context=hydra_context, task_function=task_function, config=config
        )

    def sweep(self, arguments: list[str]) -> None:
        from rl_suite.sweeps.population import PopulationTrainer

        PopulationTrainer(self._config.hydra, arguments, self._launcher).run()
