"""The groups of rows. Each is a method that runs its jobs, one at a time, and yields their rows."""

import sys
from functools import cache, cached_property
from itertools import islice, product

from speed.sides import Side

SHAPES = {  # Users, items and rows: small, and with ten times the rows.
    "many-users": ((950, 130, 5_000), (9_500, 380, 50_000)),
    "many-items": ((130, 3_600, 5_000), (650, 48_000, 50_000)),
    "heavy-users": ((22, 1_200, 5_000), (55, 4_600, 50_000)),
}
SIZES = ("small", "large")
YELP = (45_548, 57_396, 1_670_000)
PEERS = {  # Cornac's LightGCN needs DGL, it has no CDAE, and its BPR has a group of its own.
    "gmf": ("RecBole", "Cornac"),
    "neumf": ("RecBole", "Cornac"),
    "cdae": ("RecBole",),
    "lightgcn": ("RecBole",),
    "bpr": ("RecBole",),
    "ease": ("RecBole", "Cornac"),
    "itemknn": ("RecBole", "Cornac"),
    "efm-ratings": ("Cornac",),
}
ON_TRIPLES = "lightgcn on triples"  # As RecBole trains it, in half the steps of our default.
GROUPS = ("peers", "bpr", "models", "methods", "rules", "commands", "limits", "yelp", "scale")
LONG = 600  # Seconds: the limit for a job that is not expected to meet one.


class Groups:
    def __init__(self, arguments, folder, log):
        self.arguments, self.folder = arguments, folder
        self.pythons = {"siftrec": sys.executable, "commands": sys.executable}
        self.pythons |= {"RecBole": arguments.recbole, "Cornac": arguments.cornac}
        modules = {name: f"with_{name.lower()}" for name in self.pythons} | {"commands": "commands"}
        self.side = cache(lambda name: Side(self.pythons[name], modules[name], folder, log))
        self.real = {path.name: path for path in arguments.data}
        self.sizes = SIZES[:1] if arguments.tiny else SIZES
        self.rounds = 1 if arguments.tiny else arguments.rounds

    def peers(self):
        for data, model in product(self._inputs(self.sizes), self._chosen(PEERS)):
            is_real = data in self.real
            if model == "efm-ratings" and is_real:
                continue
            epochs = (100 if model == "cdae" else 5) if is_real else 5 if "small" in data else 3
            job = {"folder": self._input(data), "model": model, "epochs": epochs}
            ours = {model: {}} | ({ON_TRIPLES: {"loss": "pairwise"}} if model == "lightgcn" else {})
            jobs = {(name, "siftrec"): (LONG, job | {"options": o}) for name, o in ours.items()}
            for peer in filter(self.pythons.get, PEERS[model]):
                jobs[model, peer] = LONG if is_real else self.arguments.limit, job
            for (name, side), row in self._best_of_rounds(jobs).items():
                yield {"input": data, "name": name, "side": side} | row

    def _best_of_rounds(self, jobs):
        """The sides take turns, so that a slow spell of the machine falls on all of them."""
        rows = {}
        for _, (name, side) in product(range(self.rounds), jobs):
            (limit, job), old = jobs[name, side], rows.get((name, side), {})
            if "note" not in old and all("epoch" in row for row in islice(rows.values(), 1)):
                row = self.side(side).run("epoch_and_ranking", limit, **job)
                times = {t: min(row[t], old[t]) for t in ("epoch", "ranking") if t in row and old}
                rows[name, side] = (old or row) | times
        return rows

    def bpr(self):
        for data in self._inputs(self.sizes[-1:]):
            runs = {side: [] for side in ("siftrec", "Cornac") if self.pythons[side]}
            for _, side in product(range(self.rounds), runs):
                runs[side].append(self.side(side).run("bpr_curves", LONG, folder=self._input(data)))
            for side, rows in runs.items():
                quickest = min(rows, key=lambda row: sum(c[-1][0] for c in row.get("curves", [])))
                yield {"input": data, "name": "bpr", "side": side} | quickest

    def models(self):
        return self._each("model")

    def methods(self):
        return self._each("method")

    def rules(self):
        return self._each("rule")

    def commands(self):
        side, shape = self.side("commands"), self.arguments.shape[0]
        for size in self.sizes:
            data = f"{shape}, {size}"
            job = {"names": self._names, "shape": self._shape(data)}
            listed = side.run("listed", LONG, **job)
            for name in listed["sized"] + listed["once"] * (size == "small"):
                if self._chosen([name.split()[0]]):
                    job |= {"name": name, "folder": self._input(data)}
                    yield {"input": data, "name": name} | side.run("command", 3 * LONG, **job)

    def limits(self):
        found = self.side("siftrec").run("loops", LONG, repeats=1 if self.arguments.tiny else 15)
        yield from found.pop("loops", [])
        if "note" in found:
            yield {"name": "The other loops"} | found

    def yelp(self):
        yield self._at_scale(times=1, epochs=50, every=5)

    def scale(self):
        return (self._at_scale(times, epochs=1, every=1) for times in (1, 10))

    def _at_scale(self, times, **schedule):
        users, items, rows = (n // 200 if self.arguments.tiny else n for n in YELP)
        rows = rows * times // (5 if self.arguments.tiny else 1)
        path, side = self.folder / f"{rows}.parquet", self.side("siftrec")
        if not path.exists():
            shape = {"users": users, "items": items, "interactions": rows}
            side.run("write_log", LONG, path=path, shape=shape)
        row = {"name": f"{rows:,} rows", "rows": rows}
        return row | side.run("at_scale", LONG, path=path, **schedule)

    def _each(self, kind):
        for name, shape in product(self._chosen(self._names[f"{kind}s"]), self.arguments.shape):
            small, large = (self._input(f"{shape}, {self.sizes[end]}") for end in (0, -1))
            limit = 2 * self.arguments.limit
            row = self.side("siftrec").run(kind, limit, name=name, small=small, large=large)
            yield {"input": shape, "name": name} | row

    @cached_property
    def _names(self):
        return self.side("siftrec").run("names", LONG)

    def _chosen(self, names):
        return [name for name in names if name in (self.arguments.only or names)]

    def _inputs(self, sizes):
        return [
            *self.real,
            *(f"{shape}, {size}" for shape in self.arguments.shape for size in sizes),
        ]

    def _shape(self, data):
        shape, size = data.split(", ")
        sizes = (60, 80, 900) if self.arguments.tiny else SHAPES[shape][SIZES.index(size)]
        return dict(zip(("users", "items", "interactions"), sizes, strict=True))

    def _input(self, data):
        if not (folder := self.folder / data).exists():
            source = (
                {"data": self.real[data]} if data in self.real else {"shape": self._shape(data)}
            )
            if (
                note := self.side("siftrec")
                .run("write_input", LONG, folder=folder, **source)
                .get("note")
            ):
                raise SystemExit(f"{data}: {note}")
        return folder
