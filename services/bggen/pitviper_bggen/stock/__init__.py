"""Photos from the Pexels and Pixabay APIs.

`pitviper photos` drops near-duplicates, and photos whose title or tags name people, a close-up or something that flies.
It keeps to 200 requests an hour at Pexels and 100 a minute at Pixabay, waits after a 429, and keeps answers for 24
hours in `PITVIPER_CACHE`. `PITVIPER_PEXELS_URL` and `PITVIPER_PIXABAY_URL` name other addresses, such as a proxy's.
Keys go only to the search address.
"""
