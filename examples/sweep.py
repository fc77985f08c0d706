#!/usr/bin/env python3
"""Runs a sweep and reads it back, with only the standard library.

python3 sweep.py -C local:here                                 # by the commands
ARCBROKER_SERVER=URL ARCBROKER_TOKEN=TOKEN python3 sweep.py    # by the service
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import Request, urlopen

JOB = '&(executable=/usr/bin/expr)(arguments=$(x) "*" $(x))(stdout=square)(jobname="square-"$(x))'
TABLE = "x\n" + "".join(f"{x}\n" for x in range(1, 6))


def by_commands(site_flags):
    def run(*words):
        return json.loads(subprocess.run([*words, "--json"], stdout=subprocess.PIPE, check=True).stdout)

    with tempfile.NamedTemporaryFile("w", suffix=".csv") as table:
        table.write(TABLE)
        table.flush()
        run("arcbroker", "sub", *site_flags, "--campaign", "squares", "--parameters", table.name, "-e", JOB)
    for job in run("arcbroker", "wait", "squares", "--fetch", "squares")["jobs"]:
        yield job["parameters"]["x"], Path(job["directory"], "square").read_text()


def by_service(url, token):
    def ask(path, body=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        with urlopen(Request(f"{url}/v1{path}", body and json.dumps(body).encode(), headers)) as reply:
            return reply.read().decode()

    tasks = json.loads(ask("/tasks", {"campaign": "squares", "description": JOB, "parameters": TABLE}))["tasks"]
    for task in json.loads(ask("/tasks/wait", {"refs": [task["id"] for task in tasks]}))["tasks"]:
        if task["state"] != "finished":
            sys.exit(f"{task['job']['name']} {task['state']}: {task.get('reason')}")
        yield task["job"]["parameters"]["x"], ask(f"/tasks/{task['id']}/file?path=square")


server = os.environ.get("ARCBROKER_SERVER")
for x, square in by_service(server, os.environ["ARCBROKER_TOKEN"]) if server else by_commands(sys.argv[1:]):
    print(x, square.strip())
