"""Writing and reading records that name a schema."""

import io
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
from confluent_kafka import Message

from streamdepth.config.loading import load_config
from streamdepth.kafka.codec import codec_for
from streamdepth.kafka.errors import Unavailable
from streamdepth.kafka.unknown_schemas import UnknownSchemas
from tests.kafka.broker import wait_for


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def avro(schema, value):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema, value)
    return stream.getvalue()


def codec(url, **client):
    return codec_for(load_config(None, {"schema_registry": {"url": url, "client": client}}))


def messages(values, headers=None):
    return [Message(value=value, offset=at, headers=headers) for at, value in enumerate(values)]


def read(url, *values, unknown=None, headers=None):
    """Each value's object or problem, after as many tries as a worker would make."""
    reader = codec(url)

    def attempt():
        try:
            return reader.decode(messages(values, headers), unknown or UnknownSchemas())
        except Unavailable as error:
            if "no answer yet" not in str(error):
                raise

    objects, problems = wait_for(attempt, "the schemas")
    return [problems.get(at, found) for at, found in enumerate(objects)]


@contextmanager
def answering(status, body):
    """A stand-in for what Apicurio cannot play: a proxy, a login, a registry with GUIDs."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            self.send_response(status)
            self.end_headers()
            self.wfile.write((body(self.path) if callable(body) else body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
