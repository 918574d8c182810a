"""shop_box.py SAMPLER POSTGRES_BIN SOURCE [LAUNCHER...]

The first process of a pid and a network namespace. It starts PostgreSQL under pgbench, nginx, a Python service and
a build, records them all into all.pb.gz, and prints the CPU time that the kernel counted for each meanwhile.
"""
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import time

sampler, postgres, source, *launcher = sys.argv[1:]
as_user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

NGINX = """daemon off; worker_processes 2; pid nginx.pid; error_log stderr; events {}
http { access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .; server { listen 127.0.0.1:8080; location / { return 200 hello; }
  location /prices { proxy_pass http://127.0.0.1:8081; } } }"""
PRICES = """import http.server
def add_up(count):
    total = 0
    for number in range(count):
        total += number * number
    return total
class Prices(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        add_up(100000)
        self.send_response(204)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 8081), Prices).serve_forever()"""
MAKEFILE = f"all: $(addsuffix .o,$(shell seq 5000))\n%.o:\n\t@cc -O2 -D_GNU_SOURCE -c {source} -o $@ && rm $@\n"


def start(*command):
    return subprocess.Popen([*as_user, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def read(path):
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def count_cpu(build):
    """By id. The build's processes, also those that have exited, are all under its own."""
    fields = {int(name): read(f"/proc/{name}/stat").rpartition(")")[2].split()
              for name in os.listdir("/proc") if name.isdigit()}
    seconds = {}
    for pid, stat in fields.items():
        top = pid
        while top != build and fields.get(top):
            top = int(fields[top][1])
        ticks = sum(map(int, stat[11:15] if top == build else stat[11:13]))
        seconds[top or pid] = seconds.get(top or pid, 0) + ticks / os.sysconf("SC_CLK_TCK")
    return seconds


set_flags, is_up = 0x8914, 1
fcntl.ioctl(socket.socket(), set_flags, struct.pack("16sH22x", b"lo", is_up))
for name, text in {"nginx.conf": NGINX, "prices.py": PRICES, "Makefile": MAKEFILE}.items():
    with open(name, "w", encoding="utf-8") as out:
        out.write(text)
os.environ.update(PGHOST="127.0.0.1", PGUSER="shop", PGDATABASE="postgres", LC_ALL="C", TMPDIR=os.getcwd())
os.environ.pop("MAKEFLAGS", None)
assert start(f"{postgres}/initdb", "-D", "db", "-A", "trust", "-N", "-U", "shop").wait() == 0
start(f"{postgres}/postgres", "-D", "db", "-k", os.getcwd(), "-c", "fsync=off", "-c", "autovacuum=off")
start("/usr/sbin/nginx", "-e", "stderr", "-p", os.getcwd(), "-c", "nginx.conf")
start("/usr/bin/python3", "prices.py")
wait_until(lambda: start(f"{postgres}/pg_isready").wait() == 0 and listens(8080) and listens(8081))
assert start(f"{postgres}/pgbench", "-i").wait() == 0
start(f"{postgres}/pgbench", "-n", "-c", "3", "-T", "600")
for path in ("", "prices"):
    start("wrk", "-t1", "-c2", "-d600", f"http://127.0.0.1:8080/{path}")
make = start("make", "-j2").pid
wait_until(lambda: count_cpu(make)[make] > 0.3)

recorder = subprocess.Popen([*launcher, sampler, "attach", "--all", "-o", "all.pb.gz"])
tasks = f"/proc/{recorder.pid}/task"
wait_until(lambda: any(read(f"{tasks}/{thread}/comm") == "tracer\n" for thread in os.listdir(tasks)))
before = count_cpu(make)
used = {}
while sum(used.values()) < 8:
    time.sleep(0.5)
    used = {pid: cpu - before.get(pid, 0) for pid, cpu in count_cpu(make).items()
            if pid == make or (pid in before and pid != recorder.pid and "sampler" not in read(f"/proc/{pid}/comm"))}
recorder.send_signal(signal.SIGINT)
assert recorder.wait() == 0
print(json.dumps({"build": make, "seconds": used}))
