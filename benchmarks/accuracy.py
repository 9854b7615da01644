"""ossa beside its peers on every set of the benchmark folder, as a Markdown table.

    python benchmarks/accuracy.py BENCH OUT [COLUMN ...]

Scores are kept in OUT, and a set that has one is not run again. With columns named, only those are run.
"""

import json
import subprocess
import sys
from pathlib import Path

STILLS, VIDEO = ["knees", "joint", "graded", "ceph", "mouse"], ["lips", "tongue", "pig", "gait"]
COLUMNS = {  # heading: whether it is a peer, its method, and its sets
    "ossa": (False, None, STILLS + VIDEO),
    "ossa asm": (False, "asm", ["knees", "joint", "graded", "lips"]),
    "ossa aam": (False, "aam", ["tongue", "pig", "gait"]),
    "dlib": (True, "dlib", STILLS + VIDEO),
    "optical flow": (True, "flow", VIDEO),
    "menpofit CLM": (True, "clm", ["joint", "ceph", "mouse", "knees"]),
    "menpofit patch AAM": (True, "patch-aam", ["joint", "knees", "graded", *VIDEO]),
}


def scores(bench: Path, out: Path, column: str, name: str, *, run: bool) -> dict:
    peer, method, sets = COLUMNS[column]
    folder = out / column.replace(" ", "-")
    kept = folder / name / "scores.json"
    if run and name in sets and not kept.exists():
        tool = f"uv run --script {(bench / 'peers.py').as_posix()}" if peer else "ossa"
        options = ["--tool", tool, "--out", folder, *(["--method", method] if method else [])]
        subprocess.run([sys.executable, bench / "run.py", name, *options], stdout=sys.stderr, check=False)
    return json.loads(kept.read_text()) if kept.exists() else {}


def cell(found: dict, group: str) -> str:
    if group not in found:
        return ""
    mean, median = found[group]["mean"], found[group]["median"]
    missing = f", {found['missing']['n']} missing" if "missing" in found else ""
    return f"{mean:.3f}" if group == "auc" else f"{mean:.2f} ({median:.2f}){missing}"


if __name__ == "__main__":
    bench, out, *chosen = sys.argv[1:]
    table = {
        column: {
            name: scores(Path(bench), Path(out), column, name, run=column in (chosen or COLUMNS))
            for name in STILLS + VIDEO
        }
        for column in COLUMNS
    }
    print("| Set |", " | ".join(COLUMNS), "| Within ossa's `error90` |\n" + "|---" * (len(COLUMNS) + 2) + "|")
    for name, own in table["ossa"].items():
        covered = f"{own['covered']['mean']:.0%}" if "covered" in own else ""
        for group in (group for group in own if group not in ("covered", "missing")):
            title = name if group in ("points", "lip") else f"{name}, {group}"
            print(f"| {title} |", " | ".join(cell(table[column][name], group) for column in COLUMNS), f"| {covered} |")
