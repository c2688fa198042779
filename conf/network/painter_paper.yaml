# The sizes of Ganin et al. (2018).
defaults: [painter, _self_]

downscale: 1
convs: [[32, 5, 1], [32, 4, 2], [32, 4, 2], [32, 4, 2]]
blocks: 8
dense: 256
lstm: 256
decoder: [32, 32, 32]
sight: []
discriminator: [64, 128, 256, 512]
