"""A steady loop that, after each SIGUSR1, runs its usual code for 300 ms or waits that long for a lock.

It then prints when that began and ended, in seconds since 1970. Usage: spikes.py burst|lock
"""
import json
import signal
import sys
import threading
import time

ORDERS = [{"id": number, "item": str(number)} for number in range(200)]
requests = []
stock = threading.Lock()


def copy_orders():
    return json.loads(json.dumps(ORDERS))


def reload_prices():
    end = time.time() + 0.3
    while time.time() < end:
        copy_orders()


def reserve_stock():
    with stock:
        pass


def make_trouble():
    if sys.argv[1] == "lock":
        stock.acquire()
        threading.Timer(0.3, stock.release).start()
    start = time.time()
    (reserve_stock if sys.argv[1] == "lock" else reload_prices)()
    print(start, time.time(), flush=True)


signal.signal(signal.SIGUSR1, lambda *_: requests.append(1))
print("ready", flush=True)
while True:
    copy_orders()
    time.sleep(0.001)
    if requests:
        requests.pop()
        make_trouble()
