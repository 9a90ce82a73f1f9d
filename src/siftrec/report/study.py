"""A study as its user sees it: results that can show and write themselves."""

from pathlib import Path

from siftrec.common.files import replacing
from siftrec.study.results import Results


class Study(Results):
    def write(self, folder: Path) -> None:
        for name in ("results", "curves", "comparisons", "runs"):
            with replacing(folder / f"{name}.csv") as draft:
                getattr(self, name).to_csv(draft, index=False)

    def show(self) -> None:
        keys = ["dataset", "model", "method", "rule"]
        print(self.results.groupby(keys, sort=False)[["epoch", self.metric, "regret"]].mean())
