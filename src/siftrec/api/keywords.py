"""The types of keywords. Do not edit: docs/write_keywords.py writes this file."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypedDict


class DataKeywords(TypedDict, total=False):
    encoding: str
    separator: str | None
    header: Literal["yes", "no"] | None
    layout: Literal["rows", "lists", "wide"] | None
    sheet: str | None
    decimal: Literal["point", "comma"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    query: str | None
    user_col: str | None
    item_col: str | None
    signal_col: str | None
    event_col: str | None
    time_col: str | None
    text_col: str | None
    aspects: Any
    clean: str | Sequence[str] | None
    negative: str | Sequence[str] | None
    weights: Mapping[Any, float] | str | Sequence[str] | None
    repeats: bool
    placeholders: Literal["drop", "keep"]
    min_interactions: int
    split: Literal["global-time", "temporal", "random", "last", "rolling"] | None
    horizon: Any
    split_at: date | str | Iterable[date | str]
    split_seed: int
    totals: Literal["drop", "keep"] | None


class SimulationKeywords(TypedDict, total=False):
    users: int
    items: int
    interactions: int
    noise: float
    noise_kind: Literal["uniform", "popular"]
    reviews: bool
    seed: int


class AspectKeywords(DataKeywords, total=False):
    transformer: str | None


class FitKeywords(DataKeywords, total=False):
    epochs: int | None
    eval_every: int | None
    eval_steps: int | None
    settings: Mapping[Any, Any] | str | Sequence[str]
    tune: int
    device: Literal["auto", "cpu", "cuda"]
    model: str | type | Iterable[str | type]
    method: str | type | Iterable[str | type]
    rule: str | type
    seed: int
    k: int | str | Iterable[int]
    jobs: int | None


class ScoreKeywords(DataKeywords, total=False):
    k: int | str | Iterable[int]
    protocol: Literal["strict", "published"]
    lists_encoding: str
    lists_separator: str | None
    lists_header: Literal["yes", "no"] | None
    lists_layout: Literal["rows", "lists", "wide"] | None
    lists_sheet: str | None
    lists_decimal: Literal["point", "comma"] | None
    lists_date_order: Literal["dmy", "mdy", "ymd"] | None
    lists_user_col: str | None
    lists_item_col: str | None
    lists_rank_col: str | None
    lists_score_col: str | None


class StudyKeywords(DataKeywords, total=False):
    epochs: int | None
    eval_every: int | None
    eval_steps: int | None
    settings: Mapping[Any, Any] | str | Sequence[str]
    tune: int
    device: Literal["auto", "cpu", "cuda"]
    jobs: int | None
    checkpoint_every: float | None
    scheduler: str | None
    models: str | type | Iterable[str | type]
    methods: str | type | Iterable[str | type]
    rules: str | type | Iterable[str | type]
    seeds: int
    k: int | str | Iterable[int]
    protocol: Literal["strict", "published"]
    candidates: int | None
    noise: float | str | Iterable[float]


class ReproductionKeywords(TypedDict, total=False):
    jobs: int | None
    checkpoint_every: float | None
    scheduler: str | None
    models: str | type | Iterable[str | type]
    methods: str | type | Iterable[str | type]
    seeds: int | None
    epochs: int | None
    eval_every: int | None
    device: Literal["auto", "cpu", "cuda"]
    tune: int | None
    aspects: str | Path | None
    ablation_models: str | type | Iterable[str | type]
    ablation_seeds: int | None
    sweeps: Literal["yes", "no"]
