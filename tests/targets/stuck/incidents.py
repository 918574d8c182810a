"""incidents.py gunicorn | postgres POSTGRES_BIN

Starts a real server in the current folder, gets it stuck, and prints "ready" and the culprit: the silent peer's port,
or the process that holds the row. It must be the first process of a pid namespace, so that the server ends with it.
"""
import os
import signal
import socket
import subprocess
import sys
import time

APPLICATION = """import os, urllib.request

def fetch_prices():
    return urllib.request.urlopen("http://127.0.0.1:" + os.environ["PRICES_PORT"], timeout=3600).read()

def application(environ, respond):
    respond("200 OK", [])
    return [fetch_prices()]
"""


def wait_until(condition):
    while not condition():
        time.sleep(0.05)


def gunicorn():
    prices = socket.create_server(("127.0.0.1", 0))
    front = socket.create_server(("127.0.0.1", 0))
    with open("shop.py", "w", encoding="utf-8") as out:
        out.write(APPLICATION)
    os.environ["PRICES_PORT"] = str(prices.getsockname()[1])
    command = ["gunicorn", "--bind", f"fd://{front.fileno()}", "--workers", "3", "--timeout", "3600", "shop"]
    subprocess.Popen(command, pass_fds=[front.fileno()])
    client = socket.create_connection(front.getsockname())
    client.sendall(b"GET / HTTP/1.0\r\n\r\n")
    asked = prices.accept()[0]
    asked.recv(4096)
    return os.environ["PRICES_PORT"], client, asked


def postgres(programs):
    def start(program, *arguments, **options):
        as_user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        return subprocess.Popen([*as_user, f"{programs}/{program}", *arguments], text=True, **options)

    def ask(query):
        return start("psql", "-Atc", query, stdout=subprocess.PIPE).communicate()[0].strip()

    def session(commands):
        psql = start("psql", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        print(commands, file=psql.stdin, flush=True)
        return psql

    os.chmod(".", 0o777)
    os.environ.update(PGHOST=os.getcwd(), PGUSER="shop", PGDATABASE="postgres", LC_ALL="C")
    assert start("initdb", "-D", "db", "-A", "trust", "-N", "-U", "shop", stdout=subprocess.DEVNULL).wait() == 0
    start("postgres", "-D", "db", "-k", os.getcwd(), "-c", "fsync=off", "-c", "listen_addresses=")
    wait_until(lambda: start("pg_isready", "-q").wait() == 0)
    ask("create table stock as select 1 as item, 10 as amount")
    update = "update stock set amount = amount - 1 where item = 1;"
    sessions = [session("select 1;"), session("begin; " + update)]
    wait_until(lambda: ask("select 1 from pg_stat_activity where state ~ 'in transaction' and query ~ '^update'"))
    sessions += [session(update) for _ in range(3)]
    wait_until(lambda: ask("select count(*) from pg_stat_activity where wait_event_type = 'Lock'") == "3")
    return ask("select pid from pg_stat_activity where state = 'idle in transaction'"), sessions


culprit, *kept_open = gunicorn() if sys.argv[1] == "gunicorn" else postgres(sys.argv[2])
print(f"ready\n{culprit}", flush=True)
signal.pause()
