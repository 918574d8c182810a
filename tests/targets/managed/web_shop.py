"""A WSGI application. `python web_shop.py SERVER...` keeps a server of it busy, on the socket that `{}` stands for."""

import ctypes
import http.client
import os
import signal
import socket
import subprocess
import sys

libc = ctypes.CDLL(None)


def end_with_parent():
    libc.prctl(1, signal.SIGKILL)


def price():
    value = 3
    for _ in range(200000):
        value = (value * 31 + 7) % 1009
    return value


def application(_environment, start_response):
    start_response("200 OK", [])
    return [str(price()).encode()]


def ask(address):
    connection = http.client.HTTPConnection(*address)
    connection.request("GET", "/")
    assert connection.getresponse().read()
    connection.close()


def main(command):
    listener = socket.create_server(("127.0.0.1", 0))
    server = subprocess.Popen([word.format(listener.fileno()) for word in command], pass_fds=[listener.fileno()],
                              cwd=os.path.dirname(__file__), stdout=sys.stderr, preexec_fn=end_with_parent)
    ask(listener.getsockname())
    print("ready", flush=True)
    while server.poll() is None:
        ask(listener.getsockname())


if __name__ == "__main__":
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    main(sys.argv[1:])
