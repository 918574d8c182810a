"""Writes memory that is rich in pointers to itself, and in small numbers, into each folder that is named."""

import pathlib
import random
import struct
import sys


def random_word(generator: random.Random, size: int, tag: int) -> int:
    pointer = 0x10000 + 8 * generator.randrange(size // 8) + generator.choice([0, tag])
    small = generator.choice([0, 1, 1, 2, 8, 16, 40, 64])
    return generator.choice([pointer, pointer, pointer, 0x10000 + tag, small, small << 32, 0x2828282828282828])


for folder in sys.argv[1:]:
    for seed in range(300):
        generator = random.Random(seed)
        size = generator.choice([256, 512, 2048])
        words = [random_word(generator, size, 1 if folder.endswith("v8") else 0) for _ in range(size // 8)]
        layout = bytes(8 * generator.randrange(8) for _ in range(80 if seed % 2 else 0))
        memory = layout + struct.pack(f"<{len(words)}Q", *words)[len(layout) :]
        pathlib.Path(folder, str(seed)).write_bytes(memory)
