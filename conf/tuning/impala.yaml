like: a3c

classic_control discrete:
  algo: {batch_size: 8}
batch:
  algo: {batch_size: 128}
# Its actors far outrun the learner, and a continuous policy suffers from what then waits.
batch continuous:
  algo: {lr: 1.0e-3, queue_batches: 1}

# As for A3C: the emulator takes most of the time, so more work on each gradient costs little.
impala native auto: &small
  network: {dense: 256}
  algo: {whitening: 0.4}
impala native general: *small
impala native compact: *small
