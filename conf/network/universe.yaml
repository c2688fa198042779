# OpenAI's universe-starter-agent.
defaults: [compact, _self_]

convs: [[32, 3, 2], [32, 3, 2], [32, 3, 2], [32, 3, 2]]  # the filters, kernel and stride of each convolution
padding: same
dense: null
activation: elu
