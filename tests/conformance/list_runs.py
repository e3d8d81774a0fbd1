#!/usr/bin/env python3
"""Prints the runs that PETSc's own test suite defines, as a table for compare.py.

The folder of sources holds PETSc's src/ and config/.
"""

import argparse
import collections
import importlib
import random
import re
import sys
from pathlib import Path

FOLDERS = [
    f"src/{part}/{kind}" for part in ("mat", "ksp/pc", "ksp/ksp", "snes", "ts") for kind in ("tests", "tutorials")
]
FEATURES = {
    "single": "PETSC_USE_REAL_SINGLE",
    "double": "PETSC_USE_REAL_DOUBLE",
    "__float128": "PETSC_USE_REAL___FLOAT128",
    "complex": "PETSC_USE_COMPLEX",
    "int64": "PETSC_USE_64BIT_INDICES",
}


def holds(requirement, defines):
    if requirement.startswith("!"):
        return not holds(requirement[1:], defines)
    if requirement == "int32":
        return not holds("int64", defines)
    named = re.fullmatch(r"defined?\((\w+)\)", requirement)
    return (named[1] if named else FEATURES.get(requirement, "PETSC_HAVE_" + requirement.upper())).upper() in defines


def obstacle(parts, defines, most_ranks):
    """Why a run cannot be made here, or None."""
    if any(key in part for part in parts for key in ("TODO", "SKIP", "command", "depends", "env")):
        return "disabled by PETSc, or needs its own command or sources"
    requirements = " ".join(part.get("requires", "") for part in parts).split()
    if not all(holds(requirement, defines) for requirement in requirements):
        return "needs a package, data files or another configuration"
    if int(parts[-1]["nsize"]) > most_ranks:
        return f"needs more than {most_ranks} ranks"
    return None


def runs_of(tests, choose):
    """Each test and subtest, with one value from each of its loops."""
    build = {key: value for key, value in tests.items() if not isinstance(value, dict)}
    for test in [tests[name] for name in sorted(tests.keys() - build.keys())]:
        for sub in [test[key] for key in test.get("subtests", [])] or [{}]:
            run = {"nsize": str(sub.get("nsize", test.get("nsize", 1)))}
            run["args"] = f"{test.get('args', '')} {sub.get('args', '')}"
            for key, text in run.items():
                run[key] = re.sub(r"\{\{([^}]*)\}[^}]*\}", lambda loop: choose(loop[1].split()), text)
            yield [build, test, sub, run]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("petscconf", type=Path)
    parser.add_argument("--folders", nargs="+", default=FOLDERS)
    parser.add_argument("--per-program", type=int, default=1000, help="the most runs to draw for one program")
    parser.add_argument("--ranks", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(args.sources / "config"))
    testparse = importlib.import_module("testparse")
    defines = {name.upper() for name in re.findall(r"^#define (\w+)", args.petscconf.read_text(), re.MULTILINE)}
    draw = random.Random(args.seed)
    left_out = collections.Counter()
    print("source\tranks\targuments\ttype option")
    for source in sorted(file for folder in args.folders for file in (args.sources / folder).glob("*.c")):
        rows = []
        for parts in runs_of(testparse.parseTestFile(str(source), 0).get(source.name, {}), draw.choice):
            if reason := obstacle(parts, defines, args.ranks):
                left_out[reason] += 1
            else:
                rows.append((source.relative_to(args.sources), parts[-1]["nsize"], " ".join(parts[-1]["args"].split())))
        left_out["not drawn"] += max(0, len(rows) - args.per_program)
        for row in draw.sample(rows, min(len(rows), args.per_program)):
            print(*row, "", sep="\t")
    for reason, count in left_out.most_common():
        print(f"{count:6} left out: {reason}", file=sys.stderr)


if __name__ == "__main__":
    main()
