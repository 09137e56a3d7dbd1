"""Decoding images, videos and arrays into white-hot grey frames.

Images may be PNG, JPEG, TIFF, BMP, WebP, PGM or `.npy`. Video may be MP4, MOV, 3GP, MKV, WebM, AVI, MPEG program or
transport streams, ASF, FLV, MXF, `.dav`, or bare H.264, H.265 or MJPEG. Rotations are applied, unless the labels state
the unturned size. Images and grey video of more than 8 bits keep their counts, but ordinary 10- or 12-bit video is a
finished picture, and is read as 8 bits.

A `.npy` file holds one frame, or a stack that counts as a video. Frames come first, or last if only then their shape is
a sensor's. A single frame beside an image of the same name is passed over. In `.npy` and TIFF files, other types than 8
and 16 bits are read by their range over the whole file, and NaN becomes the frame's median:

- Whole numbers from 0 to 255 are an 8-bit picture, and fractions from 0 to 1 a picture from black to white.
- Other whole numbers, and fractions typically over 600, are counts. They are raised by 32,768 if any is negative, and
  refused beyond 16 bits.
- Other fractions are temperatures, kept as kelvin times 100. They are degrees Celsius if any is negative or they are
  typically under 150.

A radiometric JPEG is read as its picture, and so is a picture stacked over raw data, as from an InfiRay P2 Pro. Without
`--palette`, a frame that is more than 8% colour is refused, as is a grey frame whose labelled target is in colour.
`--black-hot` leaves alone what Pitviper rendered, or stored with that flag.

A video is checked against its container's structure, and by its decoder. Two faults cannot be seen: a cut exactly
between two frames in a file that states no length, and damage that the decoder accepts. An MP4 that was cut off before
its index was written has no frames left. An unknown binary file of 9,600 bytes or more is named, since it could hold a
frame.
"""
