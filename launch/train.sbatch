#!/usr/bin/env bash
# One run on SLURM with no Hydra launcher. Copy it, set the lines below, and give it overrides:
#
#     sbatch --nodes=2 launch/train.sbatch env=pong cluster=medium run_dir=outputs/pong
#
# When it is pre-empted, or before its time runs out, the job checkpoints and requeues itself.
# PYTHON names the interpreter.
#SBATCH --job-name=rl_suite
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=10
#SBATCH --mem=8G
#SBATCH --time=12:00:00
#SBATCH --signal=USR2@120
#SBATCH --requeue
#SBATCH --open-mode=append

# A requeued job keeps its id, and so finds its run again. A run_dir among the overrides wins.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 "${PYTHON:-python}" -m rl_suite \
    "run_dir=outputs/slurm-$SLURM_JOB_ID" "$@" "cluster.nodes=$SLURM_JOB_NUM_NODES"
status=$?

job=$SLURM_JOB_ID
[ -z "${SLURM_ARRAY_JOB_ID-}" ] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
# The time limit sends SIGUSR2. Pre-emption sends SIGTERM as scancel does, so SLURM is asked which.
wanted='JobState=(RUNNING|SIGNALING) '
[ $status = $((128 + $(kill -l USR2))) ] || wanted+='.* PreemptTime=[0-9]'
if [ $status -gt 128 ] &&
    SLURM_TIME_FORMAT=standard scontrol --all --oneliner show job "$job" | grep -Eq "$wanted"; then
    scontrol requeue "$job"
fi
exit $status
