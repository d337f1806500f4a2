"""Made-up items, people who fill in orders, and a judge on this machine, for tests of jobs."""

import json
import re
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

import pacwire

ITEMS = 200
EXPERT = {"name": "expert", "price": 2.0, "trusted": True}
CROWD = {"name": "crowd", "price": 0.03}
TASKS = [f"{number:04}" for number in range(ITEMS)]
TRUTH = pd.Series(np.random.default_rng(0).choice(["cat", "dog"], ITEMS), TASKS)


def items(**columns):
    return pd.DataFrame({"task": TASKS, **columns})


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def crowd_label(task, worker):
    is_right = np.random.default_rng([int(task), worker]).random() < 0.9
    return TRUTH[task] if is_right else {"cat": "dog", "dog": "cat"}[TRUTH[task]]


def earlier_answers(each=2):
    rows = [(task, f"old{w}", crowd_label(task, w)) for task in TASKS for w in range(each)]
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


def fill(order):
    """The expert is always right. Each batch has new crowd workers, who are right 9 times in 10."""
    rows = read(order.file)
    if order.source != "crowd":
        return rows.assign(label=rows["task"].map(TRUTH))
    workers = rows.groupby("task").cumcount() + 10 * int(order.file.name.partition("-")[0])
    labels = list(map(crowd_label, rows["task"], workers))
    return rows.assign(worker="w" + workers.astype(str), label=labels)


def walk(folder, job, filled=fill):
    """Answer every order until the job ends. Returns each call's status."""
    calls = [job]
    while job.status == "waiting":
        assert len(calls) <= 8
        calls.append(job := pacwire.label(folder, answers=[filled(order) for order in job.orders]))
    return calls


def count_wrong(job):
    labels = read(job.labels).set_index("task")["label"]
    assert list(labels.index) == TASKS
    return int((labels != TRUTH).sum())


class MockJudge(ThreadingHTTPServer):
    """`respond(task, try_number)` gives a reply's text, a status, a raw body, or None to hang."""

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.respond = respond
        self.requests = []
        self.tries = Counter()
        self.replies = Counter()
        self.active = self.most_active = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def source(self, **keys):
        url = f"http://127.0.0.1:{self.server_port}/v1"
        usual = {"name": "judge", "price": 0.001, "model": "mock", "prompt": "Cat or dog? #{task}"}
        return usual | {"url": url} | keys


class MockHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        judge = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        task = re.search(r"#(\d+)", request["messages"][-1]["content"])[1]
        with judge.lock:
            judge.requests.append(({k.title(): v for k, v in self.headers.items()}, request))
            judge.tries[task] += 1
            judge.active += 1
            judge.most_active = max(judge.most_active, judge.active)
        reply = judge.respond(task, judge.tries[task])
        with judge.lock:
            judge.active -= 1
            judge.replies[task] += isinstance(reply, str)

        if reply is None:
            judge.closing.wait()
        elif isinstance(reply, int):  # like real servers, it quotes the key that it refuses
            self.send(reply, json.dumps({"error": self.headers["Authorization"]}).encode())
        elif isinstance(reply, bytes):
            self.send(200, reply)
        else:
            self.send(200, json.dumps({"choices": [{"message": {"content": reply}}]}).encode())

    def send(self, status, body):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_judge(respond=lambda task, tries: crowd_label(task, 99)):
    with MockJudge(respond) as judge:
        threading.Thread(target=judge.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield judge
        finally:
            judge.closing.set()
            judge.shutdown()
