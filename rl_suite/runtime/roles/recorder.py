"""Turns the trainers' messages into rows of `metrics.jsonl`."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import psutil

from rl_suite.runs.memory import MemoryGauge
from rl_suite.runs.merging import TokenBucket, is_frequent, merge
from rl_suite.runs.metrics import Appender, Row, standing_rows
from rl_suite.runs.provenance import attempt_number
from rl_suite.runs.symptoms import Symptoms
from rl_suite.runtime.job import Job
from rl_suite.runtime.ps.counters import Counters
from rl_suite.runtime.roles.waits import Waits

SUMMARY_SECONDS = 2.0

LEFT_OUT = "steps_left_out"

BURST_ROWS, STEPS_PER_ROW = 10_000, 50
"""Episodes have a row each, until they outnumber one in so many steps by so many."""

MANY_ENVS = 256
"""With so many, rows come 200 times as seldom: their steps are about that much cheaper."""


class Recorder:
    """Writes episodes and events as they come, and the mean of the reports every few seconds."""

    def __init__(self, job: Job) -> None:
        self._path = job.run.metrics_file
        self._file = Appender(self._path)
        thrift = 200 if job.total_envs >= MANY_ENVS else 1
        self._allowance = TokenBucket(BURST_ROWS // thrift, 1 / (STEPS_PER_ROW * thrift))
        self._attempt = attempt_number(job.run)
        self._reports: dict[str, list[float]] = defaultdict(list)
        self._totals: dict[str, int] = {}
        self._cpu_seconds: Counter[str] = Counter()
        self._fault = ""
        self._summarized: Counters | None = None
        self._waits, self._began = Waits(job), 0.0
        self.waiting: str | None = None
        """For what, if the run leaves cores idle."""
        launcher = job.run.status().get("launcher", {}).get("pid")
        forkers = [] if job.config.cluster.in_process else [psutil.Process(os.getppid())]
        self._memory = MemoryGauge(psutil.Process(launcher), *forkers)
        self._config, self._symptoms = job.config, Symptoms(job.config, job.spec, job.total_envs)

    def start(self, counters: Counters) -> None:
        self._summarized, self._began = counters, counters.seconds
        for row in standing_rows(self._path):
            if row["env_steps"] <= counters.env_steps:
                self._symptoms.see(row)
                if count := row.get(f"train/{LEFT_OUT}"):
                    self._totals[LEFT_OUT] = count

    def record(
        self,
        messages: Iterable[tuple[int, dict[str, Any]]],
        counters: Counters,
        checkpoint: float = math.inf,
    ) -> None:
        """Takes messages, each with the step count at which it reached the server.

        No merged row spans the step `checkpoint`, since a rollback to it keeps or drops whole rows.
        """
        rows = []
        for env_steps, message in messages:
            if "row" in message:
                rows.append(self._stamp(counters) | {"env_steps": env_steps} | message["row"])
            for key, value in message.get("report", {}).items():
                self._reports[key].append(value)
            for key, value in message.get("totals", {}).items():
                self._totals[key] = max(value, self._totals.get(key, 0))
            if "left_out" in message:
                count, self._fault = message["left_out"]
                self._totals[LEFT_OUT] = self._totals.get(LEFT_OUT, 0) + count
                message["warning"] = (
                    "not_finite",
                    f"The environment gave {self._fault} at about step {env_steps:,}. Steps with "
                    f"numbers that are not finite are left out, and counted in train/{LEFT_OUT}.",
                )
            if "warning" in message and (new := self._symptoms.warning(*message["warning"])):
                rows.append(self._stamp(counters) | {"env_steps": env_steps} | new)
            if "cpu" in message:
                self._cpu_seconds.update(message["cpu"])
                self._waits.add(message["role"], message["cpu"], message["wall"])
            self._symptoms.may_be_endless |= "may_be_endless" in message
        for row in rows:
            self._symptoms.see(row)
        frequent = list(filter(is_frequent, rows))
        if not self._allowance.admits(len(frequent), counters.env_steps):
            rows = [
                *(row for row in rows if not is_frequent(row)),
                *merge(row for row in frequent if row["env_steps"] <= checkpoint),
                *merge(row for row in frequent if row["env_steps"] > checkpoint),
            ]
        self._file.append(sorted(rows, key=lambda row: row["env_steps"]))
        if self._summarized and counters.seconds - self._summarized.seconds >= SUMMARY_SECONDS:
            self.summarize(counters)

    def summarize(self, counters: Counters) -> None:
        before = self._summarized or counters
        self.waiting = self._waits.explanation(counters.seconds - self._began)
        steps, seconds = counters.env_steps - before.env_steps, counters.seconds - before.seconds
        if not steps and not self._reports:
            return
        figures = {key: _mean(values) for key, values in self._reports.items()} | self._totals
        row = self._stamp(counters) | {f"train/{key}": value for key, value in figures.items()}
        if seconds:
            row["system/steps_per_second"] = round(steps / seconds, 1)
            row["system/calls_per_second"] = round((counters.calls - before.calls) / seconds, 1)
            for phase, spent in self._cpu_seconds.items():
                row[f"system/cores/{phase}"] = round(spent / seconds, 4)
        if gigabytes := self._memory.read_if_due():
            row["system/memory_gb"] = gigabytes
        self._symptoms.see(row)
        share = self._config.budget_spent(counters.env_steps, counters.episodes, counters.seconds)
        warnings = self._symptoms.new_warnings(counters.env_steps, share)
        self._file.append([row, *(self._stamp(counters) | warning for warning in warnings)])
        self._reports.clear()
        self._cpu_seconds.clear()
        self._summarized = counters

    def conclude(self, counters: Counters) -> None:
        self.summarize(counters)
        if self._fault:
            text = (
                f"{self._totals[LEFT_OUT]:,} of {counters.env_steps:,} steps were left out for "
                f"numbers that are not finite. The environment last gave {self._fault}."
            )
            warning = self._symptoms.warning(f"left_out_by_{counters.env_steps}", text)
            self._file.append([self._stamp(counters) | warning] * bool(warning))

    def roll_back_to(self, counters: Counters) -> None:
        """Marks the rows past a restored checkpoint, if there are any, as superseded."""
        if any(row["env_steps"] > counters.env_steps for row in standing_rows(self._path)):
            self._file.append([self._stamp(counters) | {"event": "rollback"}])

    def flush(self) -> None:
        self._file.close()

    def _stamp(self, counters: Counters) -> Row:
        return {
            "env_steps": counters.env_steps,
            "seconds": counters.seconds,
            "attempt": self._attempt,
        }


def _mean(values: list[float]) -> float:
    """Of the finite values: a dropped update has a row of its own."""
    finite = [value for value in values if abs(value) < float("inf")]
    return fmean(finite) if finite else float("nan")
