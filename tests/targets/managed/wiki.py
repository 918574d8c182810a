"""`python wiki.py FOLDER SETTING...` keeps Debian's DokuWiki busy under FPM, with all that it writes in FOLDER.

If FOLDER has a file `profile`, Excimer adds each request's folded stacks to it.
"""

import ctypes
import os
import pathlib
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time

PREPENDED = """<?php
define('DOKU_CONF', __DIR__ . '/');
if (file_exists(__DIR__ . '/profile')) {
  $profiler = new ExcimerProfiler;
  $profiler->setPeriod(0.001);
  $profiler->start();
  register_shutdown_function(
    fn() => file_put_contents(__DIR__ . '/profile', $profiler->getLog()->formatCollapsed(), FILE_APPEND | LOCK_EX));
}
"""


def record(kind, content):
    return struct.pack(">BBHHBx", 1, kind, 1, len(content), 0) + content


def ask(address):
    """Over FastCGI, for a page that must be parsed and rendered anew."""
    begin, parameters, body = 1, 4, 5
    settings = {"SCRIPT_FILENAME": "/usr/share/dokuwiki/doku.php", "SCRIPT_NAME": "/doku.php", "HTTP_HOST": "localhost",
                "REQUEST_METHOD": "GET", "REQUEST_URI": "/doku.php", "QUERY_STRING": "id=wiki:syntax&purge=true"}
    pairs = b"".join(bytes([len(key), len(value)]) + (key + value).encode() for key, value in settings.items())
    with socket.create_connection(address) as connection:
        connection.sendall(record(begin, b"\0\1" + bytes(6)) + record(parameters, pairs) + record(parameters, b"")
                           + record(body, b""))
        page = connection.makefile("rb").read()
    assert b"Formatting Syntax" in page, page[:2000]


def main(folder, settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    shutil.copytree("/var/lib/dokuwiki/data", folder / "data")
    (folder / "local.php").write_text(f"<?php $conf['savedir'] = '{folder}/data'; $conf['updatecheck'] = 0;")
    # Its examples would fetch a feed.
    page = folder / "data/pages/wiki/syntax.txt"
    page.write_text(page.read_text().replace("{{rss>", "{{"))
    (folder / "prepended.php").write_text(PREPENDED)
    (folder / "fpm.conf").write_text(
        f"[global]\nerror_log={folder}/log\n[wiki]\nlisten=127.0.0.1:{address[1]}\npm=static\npm.max_children=2\n")
    settings += [f"auto_prepend_file={folder}/prepended.php", f"session.save_path={folder}", "allow_url_fopen=0"]
    end_with_parent = lambda: ctypes.CDLL(None).prctl(1, signal.SIGTERM)
    server = subprocess.Popen(["php-fpm8.2", "-FR", "-y", folder / "fpm.conf", *(f"-d{each}" for each in settings)],
                              preexec_fn=end_with_parent, env={"PATH": os.environ["PATH"] + ":/usr/sbin"})
    while "ready to handle" not in ((folder / "log").read_text() if (folder / "log").exists() else ""):
        assert server.poll() is None
        time.sleep(0.01)
    ask(address)
    print("ready", flush=True)
    while server.poll() is None:
        ask(address)


main(pathlib.Path(sys.argv[1]), sys.argv[2:])
