"""`python python_tasks.py MODE [COUNT]` runs an event loop until it is killed. After "ready" comes a line of JSON."""

import asyncio
import builtins
import ctypes
import gc
import inspect
import json
import socket
import sys
import time
import types

kept = []


def ready(report=None):
    pr_set_ptracer = 0x59616D61
    ctypes.CDLL(None).prctl(pr_set_ptracer, ctypes.c_long(-1))
    sys.stdout.write(f"ready\n{json.dumps(report)}\n")
    sys.stdout.flush()


def start(name, coroutine):
    kept.append(asyncio.Task(coroutine, name=name))
    return kept[-1]


def stack_of(awaitable):
    """Leaf first."""
    for frame_name, next_name in ("cr_frame", "cr_await"), ("gi_frame", "gi_yieldfrom"), ("ag_frame", "ag_await"):
        if frame := getattr(awaitable, frame_name, None):
            name = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
            return stack_of(getattr(awaitable, next_name)) + [f"{name}:{frame.f_lineno}"]
    if awaitable is None or type(awaitable).__name__ == "FutureIter":
        return []
    return stack_of(next(each for each in gc.get_referents(awaitable) if not inspect.isclass(each)))


def report_tasks():
    """From 3.14, `all_tasks` leaves out those that are written in Python."""
    tasks = asyncio.all_tasks() | getattr(asyncio.tasks, "_py_all_tasks", set)()
    ready({task.get_name(): stack_of(task.get_coro()) for task in tasks})


async def forever():
    await asyncio.Future()


async def pages():
    try:
        yield 1
        await forever()
    finally:
        await forever()


async def read_pages():
    async for _ in pages():
        pass


async def close_pages():
    source = pages()
    await source.__anext__()
    await source.aclose()


async def next_page():
    source = pages()
    await source.__anext__()
    await builtins.anext(source, None)


class Delegate:
    def __await__(self):
        return forever().__await__()


@types.coroutine
def old_style():
    yield from Delegate().__await__()


async def await_it(awaitable):
    await awaitable


async def await_last(tasks):
    await tasks[-1]


async def await_in_time(tasks, seconds):
    async with asyncio.timeout(seconds):
        await await_last(tasks)


async def wait_for_last(tasks):
    await asyncio.wait_for(tasks[-1], 3600)


def start_ring(name, first):
    tasks = []
    tasks.append(start(f"{name}-1", await_it(start(f"{name}-2", first(tasks)))))


async def resist():
    try:
        await forever()
    finally:
        await forever()


class Stock:
    def __init__(self):
        self.guard = asyncio.Lock()

    async def take(self):
        async with self.guard:
            await asyncio.sleep(3600)


class Subclass(asyncio.Task):
    pass


async def parked():
    stock, event = Stock(), asyncio.Event()
    start("holds", stock.take())
    start("lock-1", stock.take())
    start("lock-2", stock.take())
    start("event", event.wait())
    start("queue", asyncio.Queue().get())
    start("generator", read_pages())
    start("closing", close_pages())
    if sys.version_info >= (3, 10):
        start("default", next_page())
    start("old-style", await_it(old_style()))
    start("awaits-task", await_it(start("future", forever())))
    start_ring("ring", await_last)
    start_ring("wait-for", wait_for_last)
    if sys.version_info >= (3, 11):
        start_ring("timeout", lambda tasks: await_in_time(tasks, 3600))
        start("no-limit", await_in_time([start("unhurried", forever())], None))
    start("done", asyncio.sleep(0))
    python_task = asyncio.tasks._PyTask(await_it(asyncio.futures._PyFuture()), name="python")
    start("awaits-python", await_it(python_task))
    kept.append(asyncio.tasks._PyTask(event.wait(), name="python-event"))
    kept.append(asyncio.tasks._PyTask(asyncio.sleep(0), name="python-done"))
    kept.append(Subclass(forever(), name="subclass"))
    cancelled = start("cancelled", resist())
    await asyncio.sleep(0)
    cancelled.cancel()
    for _ in range(5):
        await asyncio.sleep(0)
    crowd = asyncio.gather(*(event.wait() for _ in range(int(sys.argv[2]))))
    asyncio.get_running_loop().call_soon(report_tasks)
    await crowd


async def odd_layout():
    instance_size = 32
    ctypes.c_ssize_t.from_address(id(asyncio.Task) + instance_size).value += 8
    asyncio.get_running_loop().call_soon(ready)
    await forever()


class Foreign:
    def __await__(self):
        return filter(lambda _: True, asyncio.Future().__await__())


async def foreign():
    """Cython 0.29 calls a type of its own "coroutine"."""
    type_name = object.__basicsize__ + 8
    kept.append(b"coroutine")
    ctypes.c_char_p.from_address(id(filter) + type_name).value = kept[-1]
    for _ in range(20):
        start("foreign", await_it(Foreign()))
    asyncio.get_running_loop().call_soon(ready)
    await forever()


def look_up_price():
    ready()
    time.sleep(3600)


async def handle_order(reader, writer):
    kept.append(writer)
    await reader.readline()
    start("not-started", forever())
    look_up_price()


async def server():
    listener = await asyncio.start_server(handle_order, "127.0.0.1", 0)
    clients = [socket.create_connection(listener.sockets[0].getsockname()) for _ in range(30)]
    while len(kept) < len(clients):
        await asyncio.sleep(0.001)
    clients[0].sendall(b"order\n")
    await listener.serve_forever()


async def in_eager_task():
    look_up_price()


async def eager():
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    await asyncio.create_task(in_eager_task())


async def left_leaf(lock):
    async with lock:
        await asyncio.sleep(0)


async def right_leaf(lock):
    async with lock:
        await asyncio.sleep(0)


async def left(lock):
    while True:
        await left_leaf(lock)
        await asyncio.create_task(left_leaf(lock))


async def right(lock):
    while True:
        await right_leaf(lock)
        await asyncio.create_task(right_leaf(lock))


async def busy():
    """The coroutines of the two sides are of one size, so each takes the other's memory."""
    lock = asyncio.Lock()
    ready()
    await asyncio.gather(*(side(lock) for side in [left, right] * 4))


asyncio.run(globals()[sys.argv[1]]())
