# @package _global_
# With a constant entropy bonus, a sampled policy stalls a few points short of winning Pong.
algo:
  anneal_entropy: true
