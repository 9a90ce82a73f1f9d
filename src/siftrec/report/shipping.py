"""The command, or the Python call, that trains a study's choice for use."""

import shlex
from typing import Any

from siftrec.report.calls import Variable, python_call, setting
from siftrec.report.view import DEFAULT_RULE, View

UNKNOWN_DATA = "DATA"
MODEL_FILE = "model.siftrec"
SCHEDULE = ("epochs", "eval_every", "eval_steps")
"""The study's options that change what training gives."""


def how_to_fit(view: View) -> tuple[str, str]:
    """The command, and the words that end the sentence before it."""
    options = _data(view) | _training(view)
    data, settings = options.pop("data", None), _settings(view)
    if any(isinstance(value, Variable) for value in (data, *options.values())):
        options |= {"settings": settings} if settings else {}
        call = python_call("fit", [data or Variable("data")], options)
        return f"{call}.save({MODEL_FILE!r})", ", in Python"
    words = ["siftrec", "fit", data or UNKNOWN_DATA]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        words += [flag] if value is True else [] if value is False else [flag, str(value)]
    for name, value in settings.items():
        words += ["--set", setting(name, value)]
    place = "" if data else f", with your data and its flags in place of {UNKNOWN_DATA}"
    return shlex.join([*words, "--out", MODEL_FILE]), place


def _data(view: View) -> dict[str, Any]:
    origin = view.dataset.origin
    return {name: Variable(name) if value is None else value for name, value in origin.items()}


def _training(view: View) -> dict[str, Any]:
    chosen, study = view.choice.competitor, view.study.manifest.options
    names = {"model": chosen.model}
    if chosen.has_epochs:
        names["method"] = chosen.trained_by or chosen.method
        if view.rule != DEFAULT_RULE:
            names["rule"] = view.rule
    options: dict[str, Any] = {}
    for kind, name in names.items():
        own = view.dataset.own_classes.get(f"{kind} {name}")
        options[kind] = Variable(own) if own else name
    schedule = SCHEDULE if chosen.has_epochs else ()
    return options | {name: study[name] for name in schedule if study.get(name)}


def _settings(view: View) -> dict[str, Any]:
    chosen, given = view.choice.competitor, view.study.manifest.options.get("settings", {})
    of_rule = {name: value for name, value in given.items() if name.startswith(f"{view.rule}.")}
    changed = {name: chosen.options[name] for name in chosen.changed}
    settings = (of_rule if chosen.has_epochs else {}) | changed
    return {name: value for name, value in settings.items() if value is not None}
