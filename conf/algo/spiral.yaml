_target_: rl_suite.algorithms.spiral.Spiral
_schema_: rl_suite.schemas.algos.SpiralSettings

reward: gan  # gan is the discriminator's score; l2 is the fall in pixel error, and relative that fall as a share of the error
conditional: true  # whether the painter and the discriminator see the target
each_stroke: true  # pays each stroke its gain; false pays all at the end, and needs gamma near 1
blank_penalty: 0.0  # the penalty for a canvas that ends as it began
stroke_penalty: 0.0  # the penalty for each mark that does not follow another

lr: 5.0e-4
lr_schedule: linear  # how the learning rate falls to 0 by the end of the schedule: linear or cosine; constant holds it
lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
anneal_lr: true  # false is the same as lr_schedule=constant
optimizer:
  name: adam  # adam, adamw, rmsprop, sgd or soap
  momentum: 0.5  # Adam's beta 1
  decay: 0.999  # the decay of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-7
  weight_decay: null  # the weight decay, which only adamw and soap have; null is 0.01
gamma: 0.6  # the discount
center_advantages: false  # takes the batch's mean from each stroke's, which steadies a lagging painter
entropy: 0.25  # the weight of the bonus for each head's entropy, as a share of its largest
anneal_entropy: true  # true lowers the entropy's weight in a line, to 0 at the end of the schedule
value_weight: 10.0
max_grad_norm: 5.0

batch_size: 16  # the painter's episodes, or the discriminator's canvases, in an update
total_envs: 32  # environments, dealt out among the workers
queue_batches: 5  # the batches that a queue holds; null is one per actor, and at least 5

discriminator:
  lr: 3.0e-4  # the discriminator's learning rate
  optimizer:
    name: adam  # adam, adamw, rmsprop, sgd or soap
    momentum: 0.5  # Adam's beta 1
    decay: 0.9  # Adam's beta 2
    epsilon: 1.0e-8  # added to the root of the mean square
    weight_decay: null  # the weight decay, which only adamw and soap have; null is 0.01
  penalty: 10.0  # the weight of the gradient penalty
  replay_batches: 20  # how many batches of recent canvases the discriminator learns from
  updates: 1  # the discriminator's updates for each new batch of canvases
