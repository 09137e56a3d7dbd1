"""Decoding images, videos and arrays into white-hot grey frames."""
