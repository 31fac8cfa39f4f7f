"""Runs under the Python that has PySR, with nothing of egsc installed. One JSON request a line, one reply each."""

import inspect
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any


def search(request: dict[str, Any], folder: str) -> dict[str, Any]:
    import numpy as np
    import pysr

    # Version 1 renamed the options for serial runs and for output.
    if "parallelism" in inspect.signature(pysr.PySRRegressor.__init__).parameters:
        options = {"parallelism": "serial", "output_directory": folder, "input_stream": "devnull"}
    else:
        file = str(Path(folder) / "hall_of_fame.csv")
        options = {"procs": 0, "multithreading": False, "equation_file": file, "update": False}  # type: ignore[dict-item]
    model = pysr.PySRRegressor(
        binary_operators=["+", "-", "*", "/"],
        unary_operators=["exp", "log", "tanh", "sin", "cos"],
        nested_constraints={"exp": {"exp": 0}},
        niterations=request["iterations"],
        populations=4,
        population_size=28,
        maxsize=24,
        random_state=request["seed"],
        deterministic=True,
        precision=64,
        batching=False,
        verbosity=0,
        progress=False,
        **options,
    )
    inputs, values, weights = (np.array(request[key]) for key in ("inputs", "values", "weights"))
    model.fit(inputs, values, weights=weights, variable_names=request["names"])
    front = model.equations_.sort_values("score", ascending=False)
    return {"version": pysr.__version__, "equations": front["equation"].tolist()}


def main() -> None:
    # Julia writes to the standard output and may read the standard input, so the dialogue moves off both.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for line in requests:
        try:
            with tempfile.TemporaryDirectory() as folder:
                reply = search(json.loads(line), folder)
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    sys.path.pop(0)  # this folder's modules must not shadow the installed ones
    main()
