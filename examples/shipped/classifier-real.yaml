# The shipped classifier's second stage: real tracks, with the rendered ones replayed.

steps: 400
learning_rate: 0.0007
examples: 34000
replay_share: 0.7
init_share: 0
