"""TestDesign's example pools, and a check that reads their tables for itself."""

import csv
import re
from itertools import groupby

import tomli_w

SCIENCE, READING = "science_1000", "reading_303"


def design_file(real, pool, folder, **tables):
    names = {"constraints": "constraints", "attributes": "itemattrib", "passages": "stimattrib"}
    files = {key: real.resolve() / f"{name}_{pool}.csv" for key, name in names.items()}
    content = {key: str(file) for key, file in files.items() if file.exists()}
    bank = {"file": str(real.resolve() / f"itempool_{pool}.csv")}
    path = folder / "design.toml"
    path.write_text(
        tomli_w.dumps({"bank": bank, "content": content | {"time_limit": 600}} | tables)
    )
    return path


def table(path):
    def typed(cell):
        return float(cell) if re.fullmatch(r"-?[\d.]+(E-\d+)?", cell) else cell

    with path.open(newline="", encoding="utf-8-sig") as lines:
        return [{name: typed(cell) for name, cell in row.items()} for row in csv.DictReader(lines)]


class Checker:
    """Turns the R conditions of these trusted files into Python's, and counts."""

    def __init__(self, real, pool, bounds=None):
        self.items = {row["ID"]: row for row in table(real / f"itemattrib_{pool}.csv")}
        self.rules = [r for r in table(real / f"constraints_{pool}.csv") if r["ONOFF"] != "OFF"]
        self.matches = {}
        for rule in self.rules:
            rule.update((bounds or {}).get(rule["CONSTRAINT_ID"], {}))
            if re.search(r"[<>=%]", rule["CONDITION"]):
                python = rule["CONDITION"].replace("%in% c", "in ").replace("&", "and")
                code = compile(python, "condition", "eval")
                found = {name for name, row in self.items.items() if eval(code, {}, row)}
                self.matches[rule["CONDITION"]] = found

    def broken(self, ids):
        """The names of the constraints that a test breaks."""
        assert len(set(ids)) == len(ids)
        return [rule["CONSTRAINT_ID"] for rule in self.rules if not self.holds(rule, list(ids))]

    def holds(self, rule, ids):
        kind, condition, rows = rule["TYPE"], rule["CONDITION"], [self.items[i] for i in ids]
        runs = [(name, len(list(run))) for name, run in groupby(row.get("STID") for row in rows)]
        matches = self.matches.get(condition, set(self.items))
        count = len(matches.intersection(ids))
        if kind == "Order":
            return [row[condition] for row in rows] == sorted(row[condition] for row in rows)
        if kind != "Number":
            allowed = {"Enemy": (0, 1), "Include": (len(matches),), "Exclude": (0,)}
            return count in (allowed | {"AllOrNone": (0, len(matches))})[kind]
        if len(dict(runs)) < len(runs):
            return False  # A passage was split.
        counts = [count]
        if rule["WHAT"] == "Stimulus":
            counts = [len(runs)]
        elif condition == "Per Stimulus":
            counts = [size for _, size in runs]
        elif condition in rows[0]:
            levels = {row[condition] for row in self.items.values()}
            counts = [sum(row[condition] == level for row in rows) for level in levels]
        return all(rule["LB"] <= count <= rule["UB"] for count in counts)
