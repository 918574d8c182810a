"""Writes memory that is rich in pointers to itself, and in small numbers, into each folder that is named."""

import pathlib
import random
import struct
import sys

# The first words of some objects.
HEADERS = {"php": [1, 2, 6 << 32], "ruby": [2, 5, 7, 0x601A, 0x701A]}


def random_word(generator: random.Random, size: int, runtime: str) -> int:
    tag = 1 if runtime == "v8" else 0
    pointer = 0x10000 + 8 * generator.randrange(size // 8) + generator.choice([0, tag])
    small = generator.choice([0, 1, 1, 2, 8, 16, 40, 64])
    header = generator.choice(HEADERS.get(runtime, [small << 32]))
    return generator.choice([pointer, pointer, pointer, 0x10000 + tag, small, header, 0x2828282828282828])


for folder in sys.argv[1:]:
    for seed in range(300):
        generator = random.Random(seed)
        size = generator.choice([256, 512, 2048])
        words = [random_word(generator, size, pathlib.Path(folder).name) for _ in range(size // 8)]
        layout = bytes(8 * generator.randrange(8) for _ in range(80 if seed % 2 else 0))
        memory = layout + struct.pack(f"<{len(words)}Q", *words)[len(layout) :]
        pathlib.Path(folder, str(seed)).write_bytes(memory)
