# The deep network of Espeholt et al. (2018). Add network.lstm=256 for its memory.
defaults: [nips, _self_]

_target_: rl_suite.networks.residual.ResidualTorso
_schema_: rl_suite.schemas.networks.ResidualTorsoSettings

convs: [[16, 3, 2], [32, 3, 2], [32, 3, 2]]  # each stage's filters, kernel and pooling stride
padding: same
blocks: 2  # the residual blocks in every stage, of two convolutions each
init: fan_in  # how the first weights are drawn; with he, every block would double the activations' variance
