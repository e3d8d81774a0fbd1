#!/usr/bin/env python3
"""Runs PETSc's own programs without and with the plugin, and compares what they print.

The table has the columns "source", "ranks", "arguments" and "type option". A row's type option is set to aij and then
to kkcsr; a row without one gets -kk_enable. The plugin packs at once, threads every job and checks every result.
"""

import argparse
import collections
import csv
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

FORCED = "-kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 2 -kk_check"
NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
# Lines that describe a type or list the options, and so differ by design.
DESCRIPTION = re.compile(
    r"kkcsr|petsckk|left: name:\S*mat_type|ERROR: -.*source: |kk factors|I-node|package used to perform factorization"
)
# Names that PETSc makes from addresses, and the suffixes of the device types.
NOISE = re.compile(r"0x[0-9a-f]+(_\d+)?|(?<=aij)cusparse|(?<=seq)cuda|(?<=mpi)cuda|(?<=dense)cuda")
REPORT = re.compile(r"petsckk [\d.]+, objects on rank 0.*\n(?:  .*\n)*")


def first_difference(stock, ours):
    """Integers and words must be equal. Reals agree to three digits, or to 1e-9 of the largest in such a line."""
    texts = [
        [NOISE.sub("", x).strip() for x in text.splitlines() if not DESCRIPTION.search(x)] for text in (stock, ours)
    ]
    largest = collections.defaultdict(lambda: 1.0)
    for want, got in zip(*texts, strict=False):
        want, got = (re.sub(r"< ?1\.?e-1\d", "0.", line) for line in (want, got))
        shape, other = (NUMBER.sub("#", line).replace(" ", "") for line in (want, got))
        if shape != other and got != "type: kk":
            return f"{want!r} became {got!r}"
        for place, (a, b) in enumerate(zip(NUMBER.findall(want), NUMBER.findall(got), strict=False)):
            largest[shape, place] = max(largest[shape, place], abs(float(a)))
            allowed = 0 if a.isdigit() and b.isdigit() else 1e-3 * abs(float(a)) + 1e-9 * largest[shape, place]
            if abs(float(a) - float(b)) > allowed:
                return f"{want!r} became {got!r}"
    return f"{len(texts[0])} lines became {len(texts[1])}" if len(texts[0]) != len(texts[1]) else None


def build(args, source):
    program = args.work / source.replace("/", "_").removesuffix(".c")
    if not program.exists() and (args.sources / source).exists():
        command = [*shlex.split(args.cc), args.sources / source, "-o", program, *shlex.split(args.flags)]
        subprocess.run(command, check=False, capture_output=True)
    return program if program.exists() else None


def launch(args, row, program, options, seconds):
    """The exit status, the output and the errors of one run in a folder of its own."""
    text = re.sub(r"\$\{?(wPETSC_DIR|PETSC_DIR)\}?", str(args.sources), row["arguments"])
    words = shlex.split(text) + shlex.split(args.both) + options
    launcher = [*shlex.split(args.mpiexec), "-n", row["ranks"]] if int(row["ranks"]) > 1 else []
    source = args.sources / row["source"]
    with tempfile.TemporaryDirectory() as folder:
        for file in source.parent.glob("*"):
            if file.is_file() and (file.name in text or file.name == source.stem + "options"):
                shutil.copy(file, folder)
        # The ranks write to a file themselves, since Open MPI's forwarding of their output can lose part of a line.
        output = Path(folder, "standard_output")
        output.touch()
        redirect = ["sh", "-c", 'exec "$@" >>"$0"', output]
        command = ["timeout", "-k", "2", str(seconds), *launcher, *redirect, program, *words]
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False
        )
        return done.returncode, output.read_text(errors="replace"), done.stderr


def run_stock(args, row, program):
    option = row["type option"]
    return launch(args, row, program, [option, "aij"] if option else [], args.seconds)


def compare(args, row, program):
    """A verdict and its details. Stock PETSc's output is kept for the next call, and ours beside it if it differs."""
    if not program:
        return "excluded: missing, or does not compile", ""
    option = row["type option"]
    kept = args.work / hashlib.sha1(repr([sorted(row.items()), args.both]).encode()).hexdigest()[:12]
    if not kept.exists():
        status, output, _ = run_stock(args, row, program)
        kept.write_text(f"{status}\n{output}")
    status, stock = kept.read_text().split("\n", 1)
    if status != "0":
        return "excluded: stock PETSc " + ("is too slow" if status in ("124", "137") else "fails"), ""
    switch = [option, "kkcsr"] if option else ["-kk_enable"]
    options = ["-dll_append", str(args.plugin), *switch, "-kk_view", *shlex.split(args.options)]
    status, output, errors = launch(args, row, program, options, 10 * args.seconds)
    if status:
        lines = [line for line in errors.splitlines() if not re.search(r"-----|petsc\.org|Configure|ERROR: +-", line)]
        return "FAILED", f"status {status}\n    " + "\n    ".join(lines[:12])
    if difference := first_difference(stock, REPORT.sub("", output)):
        if first_difference(stock, run_stock(args, row, program)[1]):
            return "excluded: stock PETSc's output varies from run to run", ""
        kept.with_suffix(".ours").write_text(output)
        return "DIFFERS", f"{kept.name}: {difference}"
    totals = output.rpartition("all objects on all ranks:")[2].partition("left to PETSc")[0]
    return "matched" + ("" if re.search(r"multiply|SOR|solve", totals) else ", with no sparse kernel to serve"), ""


def compare_program(args, source, rows):
    program = build(args, source)
    return [(row, *compare(args, row, program)) for row in rows]


def main():
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("table", type=argparse.FileType())
    parser.add_argument("--sources", type=Path, required=True, help="the folder that holds PETSc's src/")
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="a folder for one PETSc's programs and outputs")
    parser.add_argument("--cc", default="mpicc")
    parser.add_argument("--flags", default="", help="what compiles and links a PETSc program")
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--options", default=FORCED, help="the plugin's options")
    parser.add_argument("--both", default="", help="options for the runs without and with the plugin")
    parser.add_argument("--seconds", type=int, default=30, help="the limit for a stock run")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--least-served", type=int, default=1, help="runs that must match on our sparse kernels")
    args = parser.parse_args()
    args.sources, args.plugin, args.work = args.sources.resolve(), args.plugin.resolve(), args.work.resolve()
    args.work.mkdir(parents=True, exist_ok=True)
    rows = list(csv.DictReader(args.table, delimiter="\t", quoting=csv.QUOTE_NONE))
    sources = collections.defaultdict(list)
    for row in rows:
        sources[row["source"]].append(row)
    counts = collections.Counter()
    with ThreadPoolExecutor(args.jobs) as pool:
        for job in as_completed([pool.submit(compare_program, args, *item) for item in sources.items()]):
            for row, verdict, details in job.result():
                counts[verdict] += 1
                print(verdict, row["source"], row["ranks"], row["arguments"], details, sep="\t", flush=True)
    print(f"{len(rows)} runs of {len(sources)} programs:", *(f"{n:6} {x}" for x, n in counts.most_common()), sep="\n")
    sys.exit(1 if counts["FAILED"] or counts["DIFFERS"] or counts["matched"] < args.least_served else 0)


if __name__ == "__main__":
    main()
