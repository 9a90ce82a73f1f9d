"""A split as runs use it, prepared once for all the studies that share it."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from siftrec.data.audit import audit
from siftrec.data.interactions import ROW_FIELDS
from siftrec.data.split import Parts, Protocol, Split
from siftrec.evaluation.validation import Validation
from siftrec.models.estimator import Estimator

_datasets: "WeakKeyDictionary[Split, dict[Protocol, Dataset]]" = WeakKeyDictionary()


class Dataset:
    def __init__(self, split: Split, protocol: Protocol) -> None:
        split.check_testable()
        self.parts = split.under(protocol)
        Validation.of(self.parts)  # If it has nothing to rank, say so once and not for each run.
        self.findings = audit(split, protocol)
        self._for_model: dict[type[Estimator], Parts] = {}
        self._by_columns: dict[Any, Parts] = {}

    @staticmethod
    def of(split: Split, protocol: Protocol) -> "Dataset":
        known = _datasets.setdefault(split, {})
        if protocol not in known:
            known[protocol] = Dataset(split, protocol)
        return known[protocol]

    def parts_for(self, model: type[Estimator]) -> Parts:
        """Reviews are read here, and sent only with the runs that use them.

        Models that take the same columns get the same object, which a cluster is sent once.
        """
        if model not in self._for_model:
            train = model.prepared(self.parts.train)
            columns = tuple(id(getattr(train, name)) for name in ROW_FIELDS)
            parts = self._by_columns.setdefault(columns, replace(self.parts, train=train))
            self._for_model[model] = parts
        return self._for_model[model]
