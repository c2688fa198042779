# The network that ../auto_network.yaml names for the algorithm or the environment.
defaults:
  - /${auto_network:${algo},${env}}@_here_
