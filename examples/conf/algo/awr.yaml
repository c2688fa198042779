_target_: awr.AWR
_schema_: awr.AWRSettings

temperature: 1.0

# These mean what they do in conf/algo/a3c.yaml.
lr: 3.0e-3
anneal_lr: true
lr_schedule: linear
lr_warmup: 0.0
optimizer: {name: adam, momentum: 0.9, decay: 0.999, epsilon: 1.0e-5}
gamma: 0.99
gae_lambda: 0.95
total_envs: 32
envs_per_update: 16
unroll: 10
entropy: 0.0
anneal_entropy: false
value_weight: 0.25
max_grad_norm: 0.5
normalize_advantages: true
normalize_observations: false
normalize_returns: false
