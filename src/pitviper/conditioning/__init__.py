"""From what a camera or recorder puts out to the sensor's white-hot picture, for every command and for `serve`.

- Enlargement is recognised by the trace that resampling leaves, for the usual sensors from 160x120 to 1280x1024 and
  whole factors from 2 to 6. Bare sky holds no such trace. Where Pitviper cannot tell, it searches the frame at both
  sizes and says so, which is slower and gives more false alarms.
- Bars, dead borders and up to 8 rows of telemetry are left out.
- A single warm pixel may be a distant drone. It is mended only if the frame has many like it, or if it lies over 1,000
  counts above all else. Dense white speckle still raises false alarms.
- Counts that were shifted up to fill 16 bits are divided by their step. If they were then enlarged, drones are lost.
- In a stream, a check that keeps finding nothing runs less often. A fault that begins later is noticed within 8 frames
  for interlacing, 16 for bars, telemetry, bits and bytes, 64 for stuck pixels and 96 for enlargement.

`train`, `calibrate`, `analyze` and `backgrounds --site` work on the sensor's picture too, and move your boxes to match.
"""

from pitviper.conditioning.stage import Conditioned, Conditioner, condition

__all__ = ["Conditioned", "Conditioner", "condition"]
