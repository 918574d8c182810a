"""`python shop.py LIBRARY MODE` runs one workload until SIGUSR2. LIBRARY is built from bridge.c."""

import asyncio
import ctypes
import gc
import json
import sys
import threading
import time

bridge = ctypes.CDLL(sys.argv[1])
bridge.bridge_finishing.restype = bridge.bridge_nudges.restype = ctypes.POINTER(ctypes.c_int)
finishing = bridge.bridge_finishing().contents
nudges = bridge.bridge_nudges().contents


def spin(rounds):
    value = 3
    for _ in range(rounds):
        value = (value * 31 + 7) % 1009
    return value


class Split:
    """`parse` takes 60% of the time, `render` 30% and `store` 10%."""

    def parse(self):
        spin(6000)

    def render(self):
        spin(3000)

    def store(self):
        spin(1000)

    def serve(self):
        self.parse()  # line of the call
        self.render()
        self.store()


@ctypes.CFUNCTYPE(None)
def called_back():
    spin(500)


def library():
    json.loads(json.dumps(sorted(str(number * 7919 % 101) for number in range(100))))


def mixed():
    bridge.through_native(called_back)
    library()


def produce():
    for _ in range(10):
        yield spin(500)


async def fetch():
    await asyncio.sleep(0)
    spin(5000)


async def handle():
    await fetch()


def resumed(loop):
    sum(produce())
    loop.run_until_complete(handle())


def run_copy(name, callee):
    """Its code is freed at once, and the next copy gets the same memory."""
    scope = {"callee": callee}
    exec(f"def {name}():\n    callee()\n{name}()", scope)
    scope.clear()


def for_even():
    spin(20000)


def for_odd():
    spin(20000)


def churn():
    cycles = [[] for _ in range(5000)]
    for each in cycles:
        each.append(each)
    gc.collect(0)
    run_copy("even", for_even)
    run_copy("odd", for_odd)


def threads():
    def compute():
        while not finishing.value:
            spin(1000)

    threading.Thread(target=compute).start()
    bridge.bridge_ready()
    while not finishing.value:
        time.sleep(0.5)


def measure():
    """As tests/bench/gauge.c."""
    start = last = time.perf_counter_ns()
    lost = seen = 0
    while not finishing.value:
        now = time.perf_counter_ns()
        if now - last > 1000:
            lost += now - last
        last = now
        if nudges.value != seen:
            seen, start, lost = nudges.value, now, 0
    return lost / (last - start)


def descend(levels):
    return descend(levels - 1) if levels > 0 else measure()


def repeat(work, *arguments):
    work(*arguments)
    bridge.bridge_ready()
    while not finishing.value:
        work(*arguments)


def main(mode):
    if mode == "threads":
        threads()
    elif mode == "gauge":
        bridge.bridge_ready()
        print(f"{descend(20):f}")
    elif mode == "resumed":
        repeat(resumed, asyncio.new_event_loop())
    else:
        repeat({"split": Split().serve, "mixed": mixed, "churn": churn}[mode])


main(sys.argv[2])
