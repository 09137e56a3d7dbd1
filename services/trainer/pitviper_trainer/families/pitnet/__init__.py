"""Pitviper's own detector: a small heat-map network that trains on crops and runs at the camera's resolution.

- Its input is each pixel less its local mean, compressed, because gain control makes levels meaningless.
- The frame less each past goes through two convolutions without biases, so a still is judged by its look alone. They
  start at zero, so a single-frame model can be `--init`.
- The body is dense 3x3 convolutions to stride 32, and back up to stride 4, since depthwise ones train slowly on a CPU.
  It has no normalisation, since statistics of crops do not hold on whole frames. It sees about 200 px around each cell.
- Each 4 px cell gives a heat for each class, and a box. A score is the square of the summed heat times the class's
  softmax. An object is called a drone unless another class scores twice as high.
- It trains on crops, since a drone covers 0.1% of a frame. Negatives are small warm blobs and its own false alarms,
  since plain sky teaches nothing. A class that the frames never label is not trained to be absent.
- The optimiser is Muon for the inner convolutions and Adam for the rest, which needs far fewer steps than Adam alone.
  It trains in bfloat16 where the CPU has it, on up to four threads.

An epoch is 16 crops for each frame. The default is 4 epochs, but at most 10,000 steps of 32 crops. From random weights
that is at least 3,000 steps, at a peak rate of 0.01, and with `--init` at least 1,500, at 0.003. Gentle fine-tuning,
which is `--init` on up to 500 frames with the built-in replay, takes 0.001. The rate warms up over 3% of the steps, and
falls to zero over the last 70%. The result is an exponential moving average (EMA) of the weights.
"""

from pitviper_trainer.families.pitnet.training import train

__all__ = ["train"]
