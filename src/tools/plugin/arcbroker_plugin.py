"""Lets ARC's own client broker with arcbroker, which does all the matching and ranking.

Written by `arcbroker plugin install`. It must run on Python 3.6, as on RHEL 8.
"""

import atexit
import contextlib
import json
import os
import subprocess
import sys

import arc

PROTOCOL = 1
COMMAND = ["arcbroker"]


class Broker:
    """ARC calls set() for each job, then match() and lessthan() as it goes through its targets."""

    def __init__(self, config):
        self.core = Core(config)
        self.candidates = {}
        self.job = None
        self.jobs_seen = 0
        self.ranks = None
        self.hosts_considered = set()

    def set(self, job):
        self.jobs_seen += 1
        self.job = describe(job, self.jobs_seen)
        self.ranks = None

    def match(self, target):
        host = host_of(target)
        self.candidates.setdefault(host, target.ComputingService.InformationOriginEndpoint.URLString)
        # ARC shows its targets one at a time, so during the first job one may turn up that the core did not foresee.
        if self.ranks is None or host not in self.hosts_considered:
            self.rank()
        return queue_of(target) in self.ranks

    def lessthan(self, left, right):
        last = len(self.ranks)
        return self.ranks.get(queue_of(left), last) < self.ranks.get(queue_of(right), last)

    def rank(self):
        candidates = [{"host": host, "source": source} for host, source in self.candidates.items()]
        answer = self.core.ask({"job": self.job, "candidates": candidates})
        self.ranks = {queue: rank for rank, queue in enumerate(answer["ranked"])}
        self.hosts_considered = set(answer["hosts"]).union(self.candidates)


class Core:
    """One arcbroker process for the whole batch, spoken to in lines of JSON. It explains itself on stderr."""

    def __init__(self, config):
        self.process = None
        broker = "PythonBroker:" + config.Broker()[1]
        command = COMMAND + ["plugin", "advise", "--protocol", str(PROTOCOL), "--broker", broker, "--"]
        try:
            self.process = subprocess.Popen(
                command + arcsub_arguments(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment_of(config)
            )
        except OSError as error:
            complain("cannot be started ({}); run `arcbroker plugin install` again".format(error))
        atexit.register(self.close)

    def ask(self, question):
        if self.process:
            try:
                self.process.stdin.write(json.dumps(question).encode() + b"\n")
                self.process.stdin.flush()
                return json.loads(self.process.stdout.readline().decode())
            except (OSError, ValueError):
                self.close()
                complain("has stopped; mend the fault, or choose another broker with -b")
        return {"ranked": [], "hosts": []}

    def close(self):
        process, self.process = self.process, None
        if process:
            with contextlib.suppress(OSError):
                process.stdin.close()
            process.wait()


def describe(job, number):
    attributes = dict(job.OtherAttributes)
    return {
        "number": number,
        "adl": job.UnParse("emies:adl")[1],
        "xrsl": attributes.get("nordugrid:xrsl;clientxrsl"),
        "excludedQueue": attributes.get("nordugrid:broker;reject_queue"),
    }


def host_of(target):
    return arc.URL(target.ComputingEndpoint.URLString).Host().lower()


def queue_of(target):
    share = target.ComputingShare
    return "{}/{}".format(host_of(target), share.MappingQueue or share.Name)


def arcsub_arguments():
    """The hook is not told which sites were named, and knowing them lets the core ask them all at once."""
    with contextlib.suppress(OSError), open("/proc/self/cmdline", "rb") as file:
        words = [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]
        if os.path.basename(words[0]) == "arcsub":
            return words
    return []


def environment_of(config):
    paths = {"X509_USER_PROXY": config.ProxyPath(), "X509_CERT_DIR": config.CACertificatesDirectory()}
    return dict(os.environ, **{name: path for name, path in paths.items() if os.path.exists(path)})


def complain(problem):
    print("ERROR: no further job gets a site, because arcbroker " + problem, file=sys.stderr, flush=True)
