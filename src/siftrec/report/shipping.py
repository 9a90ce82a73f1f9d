"""Suggest the command or Python call that trains a study's best competitor for serving."""

import shlex
from typing import Any

from siftrec.report.calls import Variable, format_setting, python_call
from siftrec.report.view import DEFAULT_RULE, View

UNKNOWN_DATA = "DATA"
MODEL_FILE = "model.siftrec"
SCHEDULE = ("epochs", "eval_every", "eval_steps")
"""The study's options that change the trained model."""


def suggest_fit(view: View) -> tuple[str, str]:
    """Return the command, and the ending of the sentence that introduces it."""
    origin = {name: Variable(name) if v is None else v for name, v in view.dataset.origin.items()}
    options = origin | _get_training_options(view)
    data, settings = options.pop("data", None), _get_settings(view)
    if any(isinstance(value, Variable) for value in (data, *options.values())):
        options |= {"settings": settings} if settings else {}
        call = python_call("fit", [data or Variable("data")], options)
        return f"{call}.save({MODEL_FILE!r})", ", in Python"
    words = ["siftrec", "fit", data or UNKNOWN_DATA]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        words += [flag] if value is True else [] if value is False else [flag, str(value)]
    for name, value in settings.items():
        words += ["--set", format_setting(name, value)]
    place = "" if data else f", with your data and its flags in place of {UNKNOWN_DATA}"
    return shlex.join([*words, "--out", MODEL_FILE]), place


def _get_training_options(view: View) -> dict[str, Any]:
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


def _get_settings(view: View) -> dict[str, Any]:
    chosen, given = view.choice.competitor, view.study.manifest.options.get("settings", {})
    of_rule = {name: value for name, value in given.items() if name.startswith(f"{view.rule}.")}
    changed = {name: chosen.options[name] for name in chosen.changed}
    settings = (of_rule if chosen.has_epochs else {}) | changed
    return {name: value for name, value in settings.items() if value is not None}
