"""deep.py DEPTH [threads|once]: spins below that many calls; in brief threads, or for under a second."""

import ctypes
import sys
import threading
import time
import zlib

DATA = bytes(100_000)


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass
        # This gives up the GIL.
        zlib.crc32(DATA)


def descend(levels, seconds):
    return descend(levels - 1, seconds) if levels > 0 else spin(seconds)


PR_SET_PTRACER = 0x59616D61
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))
sys.setrecursionlimit(10_000)
depth = int(sys.argv[1])
print("ready", flush=True)
while "threads" in sys.argv:
    workers = [threading.Thread(target=descend, args=(depth, 0.004)) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
descend(depth, 0.8 if "once" in sys.argv else 3600)
