"""deep.py DEPTH [threads|once]: spins below that many calls; in brief threads, or for under a second."""

import ctypes
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def descend(levels, seconds):
    return descend(levels - 1, seconds) if levels > 0 else spin(seconds)


PR_SET_PTRACER = 0x59616D61
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))
sys.setrecursionlimit(10_000)
depth = int(sys.argv[1])
print("ready", flush=True)
while "threads" in sys.argv:
    thread = threading.Thread(target=descend, args=(depth, 0.004))
    thread.start()
    thread.join()
descend(depth, 0.8 if "once" in sys.argv else 3600)
