"""`python python_threads.py MODE [LIBRARY]` has threads that wait until it is killed."""

import concurrent.futures
import ctypes
import json
import os
import queue
import signal
import sys
import threading
import time
import traceback

libc = ctypes.CDLL(None)
GATE = threading.Lock()


def ready():
    pr_set_ptracer = 0x59616D61
    libc.prctl(pr_set_ptracer, ctypes.c_long(-1))
    print("ready", flush=True)


def start(name, body, *arguments):
    thread = threading.Thread(target=body, args=arguments, name=name)
    thread.start()
    return thread


class Account:
    def __init__(self):
        self.guard = threading.RLock()

    def pay(self, other, meeting):
        with self.guard:
            meeting.wait()
            other.receive()

    def receive(self):
        with self.guard:
            pass


def start_deadlock():
    one, other, meeting = Account(), Account(), threading.Barrier(2)
    start("pays-forth", one.pay, other, meeting)
    return start("pays-back", other.pay, one, meeting)


def enter_gate():
    with GATE:
        pass


def acquire_in_time(latch):
    latch.acquire(timeout=3600)


def wait_on(condition):
    with condition:
        condition.wait()


def keep_after_notice(condition):
    while not condition._waiters:
        time.sleep(0.001)
    with condition:
        condition.notify()
        time.sleep(3600)


def waits():
    GATE.acquire()
    start("gate-with", enter_gate)
    start("gate-call", lambda: GATE.acquire())
    start("gate-bound", GATE.acquire)
    latch = threading.Lock()
    latch.acquire()
    start("timed", acquire_in_time, latch)
    deadlocked = start_deadlock()
    start("joins", deadlocked.join)
    start("timed-joins", deadlocked.join, 3600)
    event = threading.Event()
    start("event-1", event.wait)
    start("event-2", event.wait, 3600)
    start("condition", wait_on, threading.Condition())
    kept = threading.Condition()
    start("notified", wait_on, kept)
    start("notifier", keep_after_notice, kept)
    start("semaphore", threading.Semaphore(0).acquire)
    start("queue", queue.Queue().get)
    start("simple-queue", queue.SimpleQueue().get)
    start("future", concurrent.futures.Future().result)
    # This gives it a dictionary of its own.
    vars(start("first name", time.sleep, 3600))["_name"] = "a name of more than 15 letters: größer, 更长"
    ready()


def lines():
    """After "ready" come the frames of a sleeping thread, leaf first. Their lines are far apart and out of order."""
    scope = {"rest": lambda: (asleep.set(), time.sleep(3600))}
    body = "    left = left + 1 - 1\n" * 100 + "\n" * 300 + "    yield max(\n[left],\n" + "\n" * 200 + "key=lambda _: next(far(left - 1)) if left else rest())"
    exec(f"def far(left):\n{body}", scope)
    asleep = threading.Event()
    thread = start("deep", lambda: next(scope["far"](3)))
    asleep.wait()
    while open(f"/proc/self/task/{thread.native_id}/stat").read().split()[2] != "S":
        time.sleep(0.01)
    time.sleep(0.05)
    frames = traceback.walk_stack(sys._current_frames()[thread.ident])
    ready()
    print(json.dumps([(getattr(f.f_code, "co_qualname", f.f_code.co_name), line) for f, line in frames]), flush=True)


def gil():
    without_gil, with_gil = ctypes.CDLL(sys.argv[2]), ctypes.PyDLL(sys.argv[2])
    start("wants-gil", without_gil.take_mutex)
    without_gil.wait_until_taken()
    with_gil.want_mutex()


def fork():
    """The child's main thread keeps the id that it had in its parent, as the interpreter is not told."""
    if ctypes.PyDLL(None).fork() != 0:
        os.wait()
        return
    pr_set_pdeathsig = 1
    libc.prctl(pr_set_pdeathsig, signal.SIGKILL)
    shared = threading.RLock()
    with shared:
        start("newcomer", shared.acquire)
        ready()
        time.sleep(3600)


def busy():
    """Locks are taken in both orders, but never at the same time."""
    turn, locks = threading.RLock(), [threading.RLock(), threading.RLock()]

    def work(first, second):
        while True:
            with turn, first, second:
                time.sleep(0)
            with second:
                sum(range(2000))

    for number in range(4):
        start(f"worker-{number}", work, locks[number % 2], locks[1 - number % 2])
    ready()


globals()[sys.argv[1]]()
