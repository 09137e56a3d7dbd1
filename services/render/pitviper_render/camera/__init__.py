"""The radiometric camera: radiance, optics, detector, 14-bit counts, gain control, 8 bits, compression."""
