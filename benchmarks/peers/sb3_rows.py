"""Makes Stable-Baselines3 or SBX write rows as rl_suite does, to FOLDER/metrics.jsonl."""

import json
import time
from pathlib import Path

from stable_baselines3.common.callbacks import BaseCallback


class Record(BaseCallback):
    """Counts are written between updates, so that a rate covers whole rounds of work."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._file = Path(folder, "metrics.jsonl").open("w", buffering=1)  # noqa: SIM115
        self._began, self._due = time.monotonic(), 0.0

    def _on_training_start(self) -> None:
        self._began = time.monotonic()

    def _on_rollout_start(self) -> None:
        if time.monotonic() > self._due:
            self._due = time.monotonic() + 0.5
            self._write({})

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            if "episode" in info:
                self._write({"episode/return": float(info["episode"]["r"])})
        return True

    def _write(self, row: dict[str, float]) -> None:
        stamp = {"env_steps": self.model.num_timesteps, "seconds": time.monotonic() - self._began}
        print(json.dumps(stamp | row), file=self._file)
