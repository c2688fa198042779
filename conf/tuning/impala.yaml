like: a3c

classic_control discrete:
  algo: {batch_size: 8}
# Its actors far outrun the learner, so every batch that may wait does.
batch:
  algo: {lr: 1.5e-3, batch_size: 256, queue_batches: 1}

# As for A3C: the emulator takes most of the time, so more work on each gradient costs little.
impala native auto: &small
  network: {dense: 256}
  algo: {whitening: 0.4}
impala native general: *small
impala native compact: *small
