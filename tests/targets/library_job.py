"""A fixed amount of work, nearly all of it inside Python's library: library_job.py ROUNDS PASSES.

The time of `count_words` follows PASSES.
"""
import copy
import json
import statistics
import sys
import textwrap

WORDS = ["word%d" % (index * 7919 % 1000) for index in range(4000)]
RECORDS = [{"id": index, "tags": WORDS[index:index + 3]} for index in range(100)]


def count_words(passes):
    text = " ".join(WORDS * (passes // len(WORDS)) + WORDS[:passes % len(WORDS)])
    return len(textwrap.wrap(text, 60))  # the line of the wrap


def clone_records():
    return len(copy.deepcopy(RECORDS))


def print_records():
    return len(json.dumps(RECORDS, indent=1))


def score_records():
    return statistics.pvariance([index / 7 for index in range(500)])


def main():
    for _ in range(int(sys.argv[1])):
        count_words(int(sys.argv[2]))
        clone_records()
        print_records()
        score_records()


main()
