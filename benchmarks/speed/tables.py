"""From measured rows to Markdown tables, and the list of rows that miss their goal."""

import re
from collections import defaultdict
from math import inf

from speed.groups import ON_TRIPLES

PEER_GOAL = 2
RECBOLE_GOALS = {"gmf": 8, "cdae": 12, "lightgcn": 12, ON_TRIPLES: 12, "neumf": 3.5}  # On ml100k.
YELP_GOAL = 240
MOST_GROWTH = 12  # For ten times the rows. The slack is for noise.
EQUAL_ACCURACY = 0.95  # Of the best NDCG that both sides reach.


def tables(rows):
    """Markdown by the name of its place on the page."""
    groups, misses = defaultdict(dict), []
    for row in rows:
        groups[row["group"]][row.get("input"), row["name"], row.get("side")] = row
    made = {name: MAKERS[name](group, misses) for name, group in groups.items()}
    for name, group in groups.items():
        misses += [
            f"{name}: {', '.join(filter(None, key))}: {row['note']}"
            for key, row in group.items()
            if "note" in row and row.get("side", "siftrec") == "siftrec"
        ]
    return made | {
        "misses": "\n".join(f"- {miss}." for miss in misses) or "No row misses its goal."
    }


def fill_page(page, made):
    for name, text in made.items():
        place = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
        page = re.sub(place, lambda m, text=text: f"{m[1]}{text}\n{m[2]}", page, flags=re.DOTALL)
    return page


def _peers(group, misses):
    lines = []
    for (data, name, side), ours in group.items():
        if side != "siftrec":
            continue
        lines.append([data, name, side, *_speed(ours), "", "", ours.get("note", "")])
        for peer in ("RecBole", "Cornac"):
            theirs = group.get((data, name.split()[0], peer))
            if not theirs or "epoch" not in ours:
                continue
            ratios, note = ["", ""], theirs.get("note", "")
            if "epoch" in theirs:
                # Without its ranking, a peer's time is a lower bound, which can only meet a goal.
                is_whole = "ranking" in theirs
                both = (theirs["epoch"] + theirs.get("ranking", 0)) / (
                    ours["epoch"] + ours["ranking"]
                )
                ranking = theirs.get("ranking", inf) / ours["ranking"]
                ratios = [f"{both:.1f}", f"{ranking:.1f}"] if is_whole else [f"over {both:.1f}", ""]
                has_own_goal = peer == "RecBole" and "ml100k" in data
                goal = RECBOLE_GOALS.get(name, PEER_GOAL) if has_own_goal else PEER_GOAL
                if is_whole and both < goal:
                    misses.append(f"{name} on {data}: {both:.2f} times {peer}'s speed, not {goal}")
                if ranking < PEER_GOAL:
                    misses.append(
                        f"{name}'s ranking on {data}: {ranking:.2f} times {peer}'s speed, "
                        f"not {PEER_GOAL}"
                    )
            lines.append(["", "", peer, *_speed(theirs), *ratios, note])
    head = "Input|Model|Library|Steps|Epoch|Ranking|NDCG@20|GB|We are faster by|In ranking|Note"
    return _table(head, lines)


def _speed(row):
    times = map(_time, (row.get("epoch"), row.get("ranking")))
    accuracy = f"{row['ndcg']:.4f}" if "ndcg" in row else ""
    return [row.get("steps") or "", *times, accuracy, _gigabytes(row.get("memory"))]


def _bpr(group, misses):
    lines = []
    for data in dict.fromkeys(key[0] for key in group):
        sides = [group.get((data, "bpr", side), {}).get("curves") for side in ("siftrec", "Cornac")]
        if not all(sides):
            continue
        best = [max(ndcg for c in curves for _, ndcg in c) for curves in (sides[0][:1], sides[1])]
        target = EQUAL_ACCURACY * min(best)
        (ours, hasty), theirs = ([_time_to(target, c) for c in curves] for curves in sides)
        theirs, accuracies = min(theirs), (f"{value:.4f}" for value in (*best, target))
        ratios = (f"{theirs / spent:.2f}" if spent < inf else "never" for spent in (ours, hasty))
        lines.append([data, *accuracies, _time(ours), _time(theirs), *ratios])
        if theirs / ours < PEER_GOAL:
            misses.append(
                f"bpr to equal accuracy on {data}: {theirs / ours:.2f} times Cornac's speed, "
                f"not {PEER_GOAL}"
            )
    head = "Input|Our best NDCG@20|Cornac's|Target|Our time to it|Cornac's|We are faster by"
    return _table(f"{head}|At a rate of 0.01", lines)


def _time_to(target, curve):
    return min((spent for spent, ndcg in curve if ndcg >= target), default=inf)


def _components(group, misses):
    lines = []
    for (shape, name, _), row in group.items():
        times = [" + ".join(map(_time, row.get(stage, []))) for stage in ("cold", "warm", "large")]
        growth = row["large"][0] / row["warm"][0] if "large" in row else None
        memory = (_gigabytes(row.get(f"{stage} memory")) for stage in ("warm", "large"))
        name += f" on {row['on']}" if "on" in row else ""
        lines.append([name, shape, *times, f"{growth:.1f}" if growth else row["note"], *memory])
    return _table("Name|Shape|Small, cold|Small, warm|Large|Growth|GB, small|GB, large", lines)


def _commands(group, misses):
    lines = [
        [
            f"`{name.split()[0]}` {name.partition(' ')[2]}".strip(),
            data,
            _time(row.get("command")) or row["note"],
            _gigabytes(row.get("command memory")),
            *map(_time, (row.get("cold"), row.get("warm"))),
            _gigabytes(row.get("call memory")),
        ]
        for (data, name, _), row in group.items()
    ]
    lines.sort(key=lambda line: line[0])
    return _table("Command|Input|Command line|GB|Python, first call|Second call|GB", lines)


def _limits(group, misses):
    units = {"arithmetic": "GFLOP/s", "memory": "GB/s"}
    lines = [
        [
            row["name"],
            *map(_time, (row["seconds"], row["least"])),
            f"{row['bound']}, {row['rate'] / 1e9:.0f} {units[row['bound']]}",
            f"{row['seconds'] / row['least']:.1f}",
        ]
        for row in group.values()
        if "seconds" in row
    ]
    return _table("Loop|Time|At the limit|Which limit|Times the limit", lines)


def _at_scale(group):
    lines = [
        [
            row["name"],
            *(_time(row.get(part)) for part in ("load", "epoch", "ranking", "total")),
            *_speed(row)[-2:],
        ]
        for row in group.values()
    ]
    return _table("Input|Loading|Epoch|Ranking|Training and ranking in all|NDCG@20|GB", lines)


def _yelp(group, misses):
    for row in group.values():
        if row.get("total", 0) > YELP_GOAL:
            misses.append(f"Yelp's size: {row['total']:.0f} s, not under {YELP_GOAL}")
    return _at_scale(group)


def _scale(group, misses):
    text, rows = _at_scale(group), [row for row in group.values() if "total" in row]
    if len(rows) < 2:
        return text
    growth = {
        part: rows[-1][part] / rows[-2][part] for part in ("load", "epoch", "ranking", "memory")
    }
    misses += [
        f"Ten times the rows: {part} grows {times:.1f} times"
        for part, times in growth.items()
        if times > MOST_GROWTH
    ]
    return f"{text}\n\nGrowth: {', '.join(f'{part} {n:.1f}' for part, n in growth.items())}."


def _machine(group, misses):
    return "Measured on " + "; and on ".join(row["name"] for row in group.values()) + "."


def _time(seconds):
    if seconds is None:
        return ""
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _gigabytes(size):
    return f"{size / 1e9:.2f}" if size else ""


def _table(head, lines):
    rows = [names := head.split("|"), ["---"] * len(names), *lines]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


MAKERS = dict.fromkeys(("models", "methods", "rules"), _components) | {
    "machine": _machine,
    "peers": _peers,
    "bpr": _bpr,
    "commands": _commands,
    "limits": _limits,
    "yelp": _yelp,
    "scale": _scale,
}
