"""Stands in for Pyroscope and Parca on loopback: profile_server.py FOLDER.

It prints its port. For each request that it accepts, it writes the profile to N.pb.gz and its series' labels to N.json.
"""
import base64
import http.server
import itertools
import json
import pathlib
import re
import sys
import urllib.parse


def require(condition, problem):
    if not condition:
        raise ValueError(problem)


def fields(message, *known):
    require(set(message) <= set(known), f"unknown fields in {list(message)}")
    return message


def pyroscope(query, content_type, body):
    """pkg/ingester/pyroscope/ingest_handler.go and api/model/labelset, in grafana/pyroscope."""
    fields(query, "name", "format", "from", "until", "sampleRate", "spyName", "units", "aggregationType")
    require(query.get("format") == "pprof", "without format=pprof, the body is read as folded text")
    require(not content_type.startswith(("multipart/", "binary/octet-stream+")), "the type names another format")
    require(re.fullmatch(r"[\w./-]+", query["name"], re.ASCII), "invalid service name")
    return {"service_name": query["name"]}, body


def parca(query, content_type, body):
    """WriteRawRequest of profilestore.proto as JSON, and pkg/normalizer, in parca-dev/parca."""
    require(not query and content_type == "application/json", "the gateway takes the whole request as JSON")
    [series] = fields(json.loads(body), "tenant", "series", "normalized")["series"]
    labels = {}
    for label in fields(fields(series, "labels", "samples")["labels"], "labels")["labels"]:
        name, value = fields(label, "name", "value")["name"], label["value"]
        require(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and isinstance(value, str), "invalid label")
        require(name not in labels, "duplicate label name")
        labels[name] = value
    require(labels.get("__name__"), "missing __name__ label")
    [sample] = series["samples"]
    return labels, base64.b64decode(fields(sample, "rawProfile", "executableInfo")["rawProfile"], validate=True)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    numbers = itertools.count()

    def do_POST(self):
        url = urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            read = {"/ingest": pyroscope, "/api/profiles/writeraw": parca}[url.path]
            labels, profile = read(dict(urllib.parse.parse_qsl(url.query)), self.headers["Content-Type"], body)
        except (KeyError, ValueError) as error:
            return self.answer(400, f"refused: {error!r}")
        stem = pathlib.Path(sys.argv[1], str(next(self.numbers)))
        stem.with_suffix(".pb.gz").write_bytes(profile)
        stem.with_suffix(".json").write_text(json.dumps(labels))
        self.answer(200, "{}" if read is parca else "")

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
