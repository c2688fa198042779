defaults: [gym, _self_]

id: CartPole-v1  # Gymnasium's name for it
default_steps: 400_000
prefer_batch: false  # one by one, its episodes are saved with each checkpoint
