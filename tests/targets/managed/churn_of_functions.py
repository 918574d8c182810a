"""Makes, runs and frees functions, under the rules in tests/e2e/runtimes/churn_test.cpp."""
import gc
import time

SOURCE = """
def c_{0}(): return sum_up(200) + 1
def b_{0}(): return c_{0}() + 1
def a_{0}(): return b_{0}() + 1
"""


def sum_up(rounds):
    value = 0
    for step in range(rounds):
        value += step
    return value


def anchor0(made):
    return made() + 1


def anchor1(made):
    return made() + 1


def anchor2(made):
    return made() + 1


def run(number, seconds):
    names = {"sum_up": sum_up}
    exec(compile(SOURCE.format(number), f"made{number}.py", "exec"), names)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        (anchor0, anchor1, anchor2)[number % 3](names[f"a_{number}"])


for number in range(100_000, 999_999):
    run(number, 0.15 if number % 199 == 0 else 0.001)
    gc.collect(0)
    if number == 100_002:
        print("ready", flush=True)
