"""Proposals from a language model, through any OpenAI-compatible server.

It is shown the baseline, the visible data, how the residuals behave and some familiar relations, in two
calls of at most six proposals. A malformed proposal is rejected, not repaired.
"""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from egsc_core.errors import InputError
from egsc_core.files import read_bytes, write_text
from egsc_core.formula import coefficient, parse, to_text
from egsc_core.formula.tree import release
from egsc_core.problem import Correction, schema
from egsc_core.sources.brief import Brief, SourceError
from egsc_core.sources.templates import TEMPLATES

_PER_CALL, _ROWS_SHOWN, _MAX_NODES = 6, 40, 48
_REQUESTS = (
    "Propose compact, physically reasoned corrections.",
    "Propose corrections of other forms than: {}",
)


class _Proposal(schema.Section):
    operator: schema.Operator
    formula: str
    parameters: dict[str, float] = Field({}, max_length=12)


@dataclass
class LanguageModel:
    settings: schema.LanguageModel
    name: str = "language-model"
    repeatable = False

    def propose(self, brief: Brief) -> list[Correction]:
        if not brief.first:
            return []
        found: list[Correction] = []
        for request in _REQUESTS:
            earlier = "; ".join(to_text(correction.expression, 3) for correction in found) or "none"
            try:
                reply = self._reply(f"{_briefing(brief)}\n{request.format(earlier)}")
            except SourceError as error:
                if not found:
                    raise
                brief.notes.append(f"The language model's second call failed: {error}.")
                break
            found += self._read(reply, brief)
        if not found:
            raise SourceError("none of its replies held a usable proposal")
        return found

    def _reply(self, prompt: str) -> str:
        """From the file of recorded replies if it is there, and otherwise from the server."""
        key = hashlib.sha256(f"{self.settings.model}\n{prompt}".encode()).hexdigest()
        path = self.settings.replies
        try:
            recorded = dict(json.loads(read_bytes(path))) if path.exists() else {}
        except (ValueError, TypeError):
            raise SourceError(f"{path} is not a file of recorded replies") from None
        if key not in recorded:
            recorded[key] = self._ask(prompt)
            write_text(path, json.dumps(recorded, indent=1))
        return str(recorded[key])

    def _ask(self, prompt: str) -> str:
        try:
            import openai
        except ImportError:
            raise SourceError("the openai package is missing; install the extra 'llm'") from None
        settings = self.settings
        # Only the variable that the user names is read: another service's key must not reach this server.
        secret = os.environ.get(settings.key_variable, "") if settings.key_variable else ""
        if settings.key_variable and not secret:
            raise SourceError("the environment variable named by key_variable is not set")
        try:
            with openai.OpenAI(
                base_url=settings.url, api_key=secret or "none", timeout=settings.timeout, max_retries=0
            ) as client:
                client.organization = client.project = None
                answer = client.chat.completions.create(
                    model=settings.model,
                    messages=[{"role": "user", "content": prompt}],
                    temperature=0,
                    max_tokens=1200,
                )
            text = str(answer.choices[0].message.content or "")
        except openai.APIStatusError as error:  # its body may quote the key
            raise SourceError(f"the server answered with status {error.status_code}") from None
        except openai.APITimeoutError:
            raise SourceError(f"the server gave no answer within {settings.timeout:g} s") from None
        except openai.OpenAIError:
            raise SourceError("the server could not be reached") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise SourceError("the server's answer was not a chat completion") from None
        return (text.replace(secret, "[key]") if secret else text)[:20_000]

    def _read(self, reply: str, brief: Brief) -> list[Correction]:
        match = re.search(r"\[.*\]", reply, re.DOTALL)
        try:
            entries = list(json.loads(match[0] if match else ""))
        except (ValueError, RecursionError):
            brief.notes.append("A reply of the language model was rejected: it holds no JSON list.")
            return []
        found = []
        for entry in entries[:_PER_CALL]:
            try:
                found.append(self._correction(entry, brief))
            except InputError as error:
                brief.notes.append(f"Rejected: {error}")
        return found

    def _correction(self, entry: Any, brief: Brief) -> Correction:
        place = "a proposal of the language model"
        proposal = schema.validate(_Proposal, entry, place)
        frame = next((frame for frame in brief.frames if frame.operator == proposal.operator), None)
        if frame is None:
            raise InputError(f"{place}: the operator {proposal.operator!r} is not allowed here.")
        names = {
            name: coefficient(value) for name, value in proposal.parameters.items()
        } | brief.domain.symbols
        # The model has seen the data, so its numbers are fitted, and are paid for as coefficients.
        expression = release(parse(proposal.formula, names, place))
        if expression.size > _MAX_NODES:
            raise InputError(f"{place}: {proposal.formula[:80]!r} has more than {_MAX_NODES} nodes.")
        expression = 1 + expression if frame.operator == "multiply" else expression
        return Correction(frame, expression, self.name, self.settings.model)


def _briefing(brief: Brief) -> str:
    domain, rows = brief.domain, brief.rows
    residuals = brief.residuals
    table = np.vstack([rows.points, rows.values, residuals]).T[:: 1 + (len(residuals) - 1) // _ROWS_SHOWN]
    trends = []
    for name, values in zip(domain.names, rows.points, strict=True):
        thirds = np.array_split(residuals[np.argsort(values, kind="stable")], 3)
        trends.append(
            f"Mean residual at low, middle and high {name}: {', '.join(f'{t.mean():.3g}' for t in thirds)}."
        )
    meanings = {"add": "baseline + formula", "multiply": "baseline * (1 + formula)"}
    operators = {}
    for frame in reversed(brief.frames):
        part = to_text(frame.part, 4) if frame.part else "the whole baseline"
        operators[frame.operator] = meanings.get(frame.operator, f"formula in place of {part}")
    first = domain.names[0]
    example = {
        "operator": brief.frames[0].operator,
        "formula": f"a*{first}**b",
        "parameters": {"a": 0.1, "b": 2},
    }
    return "\n".join(
        [
            f"A geomechanical model of {brief.target} is nearly right. Baseline: {to_text(brief.baseline, 4)}",
            *(
                f"{name} runs from {a:g} to {b:g}."
                for name, a, b in zip(domain.names, domain.low, domain.high, strict=True)
            ),
            *dict.fromkeys(f"The corrected law {condition.label}." for condition in brief.probe.conditions),
            f"Data ({', '.join(domain.names)}, measured, residual), with noise {np.median(rows.sd):.2g}:",
            *(", ".join(f"{value:.4g}" for value in row) for row in table),
            *trends,
            f"Familiar relations in a variable u: {'; '.join(t.formula for t in TEMPLATES[::3] if len(t.kinds) == 1)}",
            f"Operators: {'; '.join(f'{name} means {meaning}' for name, meaning in operators.items())}.",
            "A formula uses the variables, its parameters, + - * / ** and exp, log, sqrt, abs, min, max, tanh, sin, cos.",
            f"Answer with only a JSON list of at most {_PER_CALL} proposals, such as {json.dumps([example])}",
        ]
    )
