"""Runs a job's runner in this Python, which may be 3.6. Each call to `itasca` goes to the parent, as a line of JSON."""

import json
import runpy
import sys

import numpy as np


class Remote:
    def __init__(self, name):
        self.name = name

    def __getattr__(self, attribute):
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return Remote(self.name + [attribute])  # noqa: RUF005

    def __call__(self, *arguments):
        print(json.dumps([self.name, arguments]), flush=True)
        answer = json.loads(sys.stdin.readline())
        return np.array(answer) if isinstance(answer, list) else answer


sys.modules["itasca"] = Remote([])
runpy.run_path("egsc_runner.py")["egsc_run"]()
