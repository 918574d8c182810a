"""`python hosts.py LIBRARY MODE` runs Python in an unusual place until killed. LIBRARY is built from python_host.c."""

import ctypes
import gc
import os
import sys
import threading
import time

host = ctypes.CDLL(sys.argv[1])
with_gil = ctypes.PyDLL(sys.argv[1])

GUEST = """
def guest_spin():
    value = 3
    for _ in range(5000):
        value = (value * 31 + 7) % 1009
def guest():
    while True:
        guest_spin()
guest()
"""


def spin():
    value = 3
    for _ in range(5000):
        value = (value * 31 + 7) % 1009


def work():
    host.host_ready()
    while True:
        spin()


def rest():
    time.sleep(3600)


def start_idlers(count):
    threading.stack_size(256 << 10)
    for _ in range(count):
        threading.Thread(target=rest, daemon=True).start()


def in_thread(body, *arguments):
    thread = threading.Thread(target=body, args=arguments)
    thread.start()
    thread.join()


def native(idlers):
    start_idlers(idlers)
    host.start_native_thread()
    host.host_ready()
    rest()


def latecomers():
    """More start at once, after SIGUSR2, than a search of the newest finds."""
    host.host_ready()
    host.wait_for_signal()
    start_idlers(100)
    rest()


def rest_in_child():
    host.host_ready()
    rest()


def fork(child):
    """The child has the states of threads that it does not have, and its own has another thread's id."""
    start_idlers(30)
    if with_gil.fork_in_c() == 0:
        child()
    os.wait()


def work_beside_native():
    """The new thread gets the stack of one that the parent had."""
    host.start_native_thread()
    work()


def visit(interpreters, interpreter):
    host.host_ready()
    interpreters.run_string(interpreter, GUEST)


def subinterpreter(call):
    interpreters = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    call(visit, interpreters, interpreters.create())


def fibers():
    """The greenlet is first entered from a call that then returns for good."""
    from greenlet import getcurrent, greenlet

    def fiber(home):
        while True:
            home.switch()
            spin()

    def drive():
        while True:
            other.switch()
            spin()

    other = greenlet(fiber)
    sorted([getcurrent()], key=other.switch)
    host.host_ready()
    drive()


def make_garbage():
    """Prints the share of its CPU time that the collector has had, after SIGUSR2."""
    spent = [0]

    def note(phase, _):
        spent[0] += time.thread_time_ns() * (1 if phase == "stop" else -1)

    gc.set_threshold(5000, 2, 2)
    gc.callbacks.append(note)
    host.host_ready()
    start = time.thread_time_ns()
    while not host.has_signal():
        kept = [[number] for number in range(100000)]
    print(spent[0] / (time.thread_time_ns() - start), len(kept))


def churn():
    """Each copy gets the memory of the last. Its name and file differ only at their ends, and tell what it calls."""

    def for_0():
        spin()

    def for_1():
        spin()

    def for_2():
        spin()

    host.host_ready()
    while True:
        for number, callee in enumerate((for_0, for_1, for_2)):
            scope = {"callee": callee}
            exec(compile("callee()", f"file_{number}.py", "exec"), scope)
            name = f"{'long' * 50}_{number}"
            exec(f"def {name}(left):\n    {name}(left - 1) if left else callee()\n{name}(3)", scope)
            scope.clear()


{
    "few threads": lambda: native(2),
    "many threads": lambda: native(2000),
    "latecomers": latecomers,
    "fork": lambda: fork(work_beside_native),
    "fork in thread": lambda: in_thread(fork, work),
    "fork and rest": lambda: fork(rest_in_child),
    "subinterpreter": lambda: subinterpreter(lambda body, *arguments: body(*arguments)),
    "subinterpreter in thread": lambda: subinterpreter(in_thread),
    "lent": lambda: with_gil.call_in_new_thread(ctypes.py_object(work)),
    "fibers": fibers,
    "collect": make_garbage,
    "churn": churn,
}[sys.argv[2]]()
