"""look_alikes.py healthy | held_up

With "healthy", threads that wait all the time and hold nothing up. With "held_up", requests whose waits look idle.
"""
import concurrent.futures
import http.server
import queue
import socket
import subprocess
import sys
import threading
import time


def start(name, function, *arguments):
    threading.Thread(target=function, args=arguments, name=name).start()


def forever(function, *arguments):
    while True:
        function(*arguments)


def healthy():
    left, right = socket.socketpair()
    start("feeder", forever, lambda: (left.send(b"x"), time.sleep(0.002)))
    start("fed", forever, right.recv, 1)
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(("127.0.0.1", 0))
    start("udp", datagrams.recv, 1)
    converters = concurrent.futures.ThreadPoolExecutor(3, "converter")
    for _ in range(3):
        converters.submit(subprocess.run, "cat", stdin=left, stdout=subprocess.DEVNULL)
    concurrent.futures.ThreadPoolExecutor(32, "roomy").submit(concurrent.futures.Future().result)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        queue.Queue().get()


def borrow(connections):
    connections.get()


def read_body(connection):
    connection.settimeout(3600)
    connection.recv(1)


def ask(address):
    socket.create_connection(address, timeout=3600).recv(1)


def held_up():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    start("server", server.serve_forever)
    client = socket.create_connection(server.server_address)
    client.sendall(b"GET / HTTP/1.0\r\n\r\n")

    listener, proxy = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    listener.bind("")
    listener.listen()
    proxy.connect(listener.getsockname())
    start("body", read_body, listener.accept()[0])

    workers = concurrent.futures.ThreadPoolExecutor(5, "worker")
    for _ in range(5):
        workers.submit(borrow, queue.Queue())

    silent = socket.create_server(("127.0.0.1", 0), backlog=256)
    for _ in range(200):
        start("asker", ask, silent.getsockname())
    return client, proxy, silent


kept_open = healthy() if sys.argv[1] == "healthy" else held_up()
print("ready", flush=True)
time.sleep(3600)
