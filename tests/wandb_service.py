"""What the tests of W&B talk to, on loopback."""

import gzip
import http.server
import json


class Service(http.server.BaseHTTPRequestHandler):
    """A local stand-in for W&B's service: one answer that has every field the client asks for.

    It keeps each run's rows and summary, and gives an agent one run of a sweep.
    """

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        self.server.requests.append((self.path, body := json.loads(body)))
        if self.server.refuses:
            return self.send_error(401)
        if self.path.endswith("/file_stream"):
            return self.take(self.path.split("/")[-2], body.get("files", {}))
        name = body["variables"].get("name") if body.get("variables") else None
        if "upsertBucket" in body["query"] and name in self.server.deleted:
            return self.send_error(400, f"run {name} was previously created and deleted")
        owner = {"id": "1", "name": "me"}
        project = {"id": "1", "name": "p", "entity": owner}
        bucket = {"id": "1", "name": name or "x", "project": project}
        commands = self.server.commands.pop(0) if "agentHeartbeat" in body["query"] else []
        self.server.commands += [[]] * (not self.server.commands)
        data = {
            "viewer": {"id": "1", "entity": "me", "username": "me", "teams": {"edges": []}},
            "upsertBucket": {"bucket": bucket, "inserted": True},
            "createRunFiles": {"runID": "1", "uploadHeaders": [], "files": []},
            "model": project | {"bucket": self.resumed(name)},
            "project": {"sweep": {"id": "1", "config": self.server.sweep, "runs": {"edges": []}}},
            "createAgent": {"agent": {"id": "1"}},
            "agentHeartbeat": {"agent": {"id": "1"}, "commands": json.dumps(commands)},
        }
        self.answer({"data": {key: value for key, value in data.items() if key in body["query"]}})

    def take(self, name, files):
        rows = files.get("wandb-history.jsonl", {}).get("content", [])
        if rows:
            if not self.server.batches_left:
                return self.send_error(403)
            self.server.batches_left -= 1
        self.server.rows[name] += map(json.loads, rows)
        for summary in files.get("wandb-summary.json", {}).get("content", []):
            self.server.summaries[name] = summary
        self.answer({})

    def resumed(self, name):
        if name not in self.server.summaries:
            return None
        rows = self.server.rows[name]
        return {
            **{"id": "1", "name": name, "summaryMetrics": self.server.summaries[name]},
            **{"logLineCount": 0, "historyLineCount": len(rows), "eventsLineCount": 0},
            **{"historyTail": json.dumps(list(map(json.dumps, rows[-1:]))), "eventsTail": "[]"},
            **{"config": "{}", "tags": [], "wandbConfig": '{"t": {}}'},
        }

    def answer(self, value):
        answer = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *arguments):
        pass
