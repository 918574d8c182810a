"""A Flask application that serves itself a fixed number of requests."""

import flask

app = flask.Flask(__name__)


def items():
    return [{"id": index, "name": "item %d" % index} for index in range(100)]


@app.route("/page")
def page():
    return flask.render_template_string("{% for item in items %}<li>{{ item.name }}</li>{% endfor %}", items=items())


@app.route("/list")
def listing():
    return flask.jsonify(items())


def visit(client):
    client.get("/page")
    client.get("/list")


for _ in range(400):
    visit(app.test_client())
