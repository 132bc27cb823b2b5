"""Time and memory of reading a CSV file into a design, beside pandas.read_csv.

Each file has 20 standard normal columns, written with every digit, and a 0/1 label. Each reader runs in a
process of its own. The time is the least of --repeats runs and leaves out imports; the memory is the peak
resident size of the whole process. Our time includes checking every cell and building the design.

    python benchmarks/reading.py [--rows 100000 1000000] [--repeats 2]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from common import apart, peak_megabytes
from pyarrow import csv

import separatrix as sx
from separatrix.table.reading import read_data

COLUMNS = 20
READERS = {
    "separatrix": lambda path: read_data(sx.read_table(path, target="y"), "y"),
    "pandas": pd.read_csv,
    "pandas, pyarrow engine": partial(pd.read_csv, engine="pyarrow"),
}


def write(path, rows):
    rng = np.random.default_rng(0)
    columns = {f"x{j}": rng.normal(size=rows) for j in range(COLUMNS)}
    csv.write_csv(pa.table({**columns, "y": rng.integers(2, size=rows)}), path)


def measure(reader, path):
    start = time.perf_counter()
    READERS[reader](path)
    seconds = time.perf_counter() - start
    return seconds, 1e6 * peak_megabytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()

    print("| Rows | File, MB | Reader | Seconds | Over ours | Over the first size | Peak MB |")
    print("|---:|---:|---|---:|---:|---:|---:|")
    first = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for rows in options.rows:
            apart(write, path, rows)
            times = {}
            for reader in READERS:
                times[reader], peak = min(apart(measure, reader, path) for _ in range(options.repeats))
                seconds, size = times[reader], path.stat().st_size
                ratio, growth = seconds / times["separatrix"], seconds / first.setdefault(reader, seconds)
                print(
                    f"| {rows:,} | {size / 1e6:.0f} | {reader} | {seconds:.2f} | {ratio:.2f} | {growth:.1f} "
                    f"| {peak / 1e6:,.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
