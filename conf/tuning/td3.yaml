like: ddpg

pendulum:
  env: {default_steps: 20_000}
