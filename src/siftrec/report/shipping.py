"""The `siftrec fit` command that trains a study's choice."""

import shlex
from typing import Any

from siftrec.data.options import DataOptions
from siftrec.report.view import DEFAULT_RULE, View
from siftrec.study.storage.manifest import DatasetRecord, Manifest

UNKNOWN_DATA = "DATA"
DATA_FLAGS = {f"--{name.replace('_', '-')}" for name in DataOptions.model_fields}
SCHEDULE = ("epochs", "eval_every", "eval_steps")
"""The study's options that change what training gives."""


def fit_command(view: View) -> str:
    manifest, dataset, chosen = view.study.manifest, view.dataset, view.choice.competitor
    words = ["siftrec", "fit", *_data_arguments(manifest, dataset), "--model", chosen.model]
    if chosen.has_epochs:
        words += ["--method", chosen.trained_by or chosen.method]
        words += ["--rule", view.rule] * (view.rule != DEFAULT_RULE)
        for name, value in manifest.options.get("settings", {}).items():
            words += ["--set", setting(name, value)] * name.startswith(f"{view.rule}.")
        for name in SCHEDULE:
            if value := manifest.options.get(name):
                words += [f"--{name.replace('_', '-')}", str(value)]
    for name in chosen.changed:
        if chosen.options[name] is not None:
            words += ["--set", setting(name, chosen.options[name])]
    return shlex.join([*words, "--out", "model.siftrec"])


def setting(name: str, value: Any) -> str:
    """An option as `--set` takes it."""
    parts = value if isinstance(value, list) else [value]
    return f"{name}=" + ",".join(f"{p:.6g}" if isinstance(p, float) else str(p) for p in parts)


def _data_arguments(manifest: Manifest, dataset: DatasetRecord) -> list[str]:
    """The data and its flags as `siftrec bench` was given them, or else a word in its place."""
    try:
        typed = shlex.split(manifest.command)
    except ValueError:
        typed = []
    sources, flags = [], []
    words = iter(typed[2:] if typed[:2] == ["siftrec", "bench"] else [])
    for word in words:
        if not word.startswith("-"):
            sources.append(word)
            continue
        holds_value = "=" in word or (len(word) > 2 and not word.startswith("--"))
        given = [word] if holds_value else [word, next(words, "")]
        flags += given * (word.partition("=")[0] in DATA_FLAGS)
    names = list(dict.fromkeys(each.source for each in manifest.datasets))
    if len(sources) != len(names) or sources[0].endswith(".toml"):
        return [UNKNOWN_DATA, *flags]
    return [sources[names.index(dataset.source)], *flags]
