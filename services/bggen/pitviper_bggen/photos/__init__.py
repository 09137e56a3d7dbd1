"""Visible-light photos: reading a set of them, screening them, and making them look thermal.

`--photos` reads up to 20,000 JPEG, PNG, WebP, TIFF and BMP files. A damaged one stops the command before anything is
written. Of resized, recompressed or mirrored copies, only the largest is used. An optional `credits.json` maps each
photo's path to a credit, which is stored with its backgrounds.
"""
