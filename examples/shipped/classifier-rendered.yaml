# The shipped classifier's first stage: from random weights, on rendered tracks.

steps: 2500
learning_rate: 0.003
examples: 60000
init_share: 0
