"""What the start of a run, and a dry run, say about its tuning and how its work is divided."""

from rl_suite.runtime.host.resources import usable_cores
from rl_suite.runtime.job import Job
from rl_suite.tracking.phrases import counted


def describe_setup(job: Job) -> list[str]:
    config, lines = job.config, []
    if config.tuned_by is not None:
        defaults = f"the defaults of {config.algo.name}"
        lines.append(f"Tuning: {', '.join(config.tuned_by) or defaults}.")
    if config.env.reward_scale != 1 and getattr(config.algo, "normalize_returns", False):
        most = getattr(config.algo, "max_reward_scale", None)
        limit = f", as far as a factor of {most:g} can" if most else ""
        lines.append(
            f"Returns are normalised, which undoes env.reward_scale{limit}. "
            "algo.normalize_returns=false keeps your scale."
        )
    return lines + division_of_work(job)


def division_of_work(job: Job) -> list[str]:
    """The totals that the run learns from, and what became of the cluster's size."""
    algo, asked, workers = job.config.algo, job.config.cluster.workers, job.workers
    role, envs = workers[0].role, job.total_envs
    shares = " or ".join(map(str, sorted({job.envs_of(task) for task in workers})))
    each = f", {shares} for each {role}" * (len(workers) > 1)
    totals = f"In all {counted(envs, 'environment')} (algo.total_envs){each}."
    lines = [f"{totals} {algo.totals()}".strip()]
    if agents := job.spec.agents:
        games = counted(envs // job.spec.seats, "game")
        lines.append(
            f"Each is an agent, of which {len(agents.names)} share a game: {games} in all."
        )
    if len(workers) < asked:
        lines.append(
            f"cluster.workers={asked}, but there is work for only {len(workers)}, so no more "
            "are started. Raising algo.total_envs makes work, and changes what is learned."
        )
    if job.sized_by_cores and len(job.nodes) == 1:
        firsts = (task for task in job.trainers if task.number == 0)
        threads = ", ".join(f"{t.role} {job.threads_for(t).total}" for t in firsts)
        cores = usable_cores()
        reason = ", since more would not be faster" * (len(workers) < cores)
        lines.append(
            f"For {counted(cores, 'core')} it takes {counted(len(workers), role)}{reason}. "
            f"Threads of each: {threads}. cluster.workers and cluster.threads choose otherwise."
        )
    return lines
