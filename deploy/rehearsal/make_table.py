"""Write a made-up table with two even classes: make_table.py FILE ROWS COLUMNS SEED."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

rows, columns, seed = map(int, sys.argv[2:])
random = np.random.default_rng(seed)
x = random.normal(size=(columns - 1, rows))
score = x[0] * x[1] + np.sin(2 * x[2]) + 0.5 * x[3] + random.normal(scale=0.1, size=rows)
features = {f"x{number}": values for number, values in enumerate(x)}
pq.write_table(pa.table(features | {"outcome": np.where(score > 0, "yes", "no")}), sys.argv[1])
