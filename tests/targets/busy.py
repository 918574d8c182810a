"""Keeps CPython busy with a mix of its own work: calls, dictionaries, sorting and text."""

import ctypes
import json


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def shuffle_words():
    counts = {str(number * 7919 % 1009): number for number in range(2000)}
    return json.loads(json.dumps(sorted(counts.items())))


PR_SET_PTRACER = 0x59616D61
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))
print("ready", flush=True)
while True:
    fibonacci(18)
    shuffle_words()
