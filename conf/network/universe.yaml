# OpenAI's universe-starter-agent.
defaults: [compact, _self_]

convs: [[32, 3, 2], [32, 3, 2], [32, 3, 2], [32, 3, 2]]  # filters, kernel and stride
padding: same
dense: null
activation: elu
