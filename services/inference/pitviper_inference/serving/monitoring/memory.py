"""Giving freed memory back, so that a service that runs for months takes no more than it uses."""

import asyncio
import ctypes
import gc
import platform

_INTERVAL_S = 5


async def keep_memory_low() -> None:
    # What was imported never becomes garbage. Without it a full collection takes too little time to delay a frame.
    gc.freeze()
    while True:
        await asyncio.sleep(_INTERVAL_S)
        # Python collects by the number of objects, and one cycle through an error's traceback can hold a whole model.
        gc.collect()
        # glibc keeps what each thread has freed, such as an earlier model's buffers, for that thread.
        if platform.libc_ver()[0] == "glibc":
            await asyncio.to_thread(ctypes.CDLL(None).malloc_trim, 0)
