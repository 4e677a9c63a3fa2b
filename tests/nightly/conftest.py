import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fieldlab.unattended.queue import database as queue
from git_support import NEGATION, commit
from service_support import cluster, database, service  # noqa: F401
from support import FIELDLAB, environment, fieldlab, write_variant


class Inbox(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


class Lab:
    """A repository of one variant, a webhook's receiver, and runners that each have their own data folder."""

    def __init__(self, folder, server, inbox):
        self.folder, self.service, self.inbox, self.runners = folder, server, inbox, {}
        self.repository = folder / "variants"
        self.variant = write_variant(self.repository, "neg", NEGATION % 0, ["fp_neg"])
        self.first_commit = commit(self.repository, "Add neg")
        self.configure()

    def configure(self, **nightly):
        usual = {"repository": "variants", "schedule": "", "profile": "quick", "boards": ["host"]}
        usual |= {"fields": ["p434"], "suites": ["cycles"], "ops": ["fp_neg"]}
        usual["webhook"] = f"http://127.0.0.1:{self.inbox.server_port}/"
        lines = [f"{key} = {json.dumps(value)}" for key, value in (usual | nightly).items()]
        runner = ["[runner]", "lease_seconds = 4", "retry_seconds = 2", 'boards = ["host", "soc-virtual"]']
        (self.folder / "fieldlab.toml").write_text("\n".join([*runner, "[nightly]", *lines]))

    def variables(self, name, **extra):
        own = {"FIELDLAB_MACHINE": name, "FIELDLAB_HOME": str(self.folder / name)}
        return self.service.env | {"FIELDLAB_DATABASE_URL": self.service.database} | own | extra

    def fieldlab(self, *arguments, status=0, **extra):
        done = fieldlab(*arguments, env=self.variables("one", **extra))
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def start(self, name, **extra):
        with (self.folder / f"{name}.log").open("a") as log:
            variables = environment(**self.variables(name, **extra))
            self.runners[name] = subprocess.Popen([*FIELDLAB, "runner"], env=variables, stderr=log)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def connect(self):
        return queue.connect(self.service.database)

    def jobs(self):
        with self.connect() as connection:
            return queue.jobs(connection)

    def runs(self):
        return [self.service.client.record(run["id"]) for run in reversed(self.service.get("runs"))]


@pytest.fixture
def open_lab(tmp_path):
    inbox, labs = HTTPServer(("127.0.0.1", 0), Inbox), []
    inbox.messages = []
    threading.Thread(target=inbox.serve_forever, args=[0.05], daemon=True).start()
    yield lambda server: labs.append(Lab(tmp_path, server, inbox)) or labs[-1]
    for lab in labs:
        for name, runner in lab.runners.items():
            runner.terminate()
            runner.wait()
            print(f"--- {name}\n{lab.log(name)}")
    inbox.shutdown()
    inbox.server_close()
