"""Small tables for sites that open their own files, and the sites file that lists them."""

import numpy as np
import pandas as pd

SCHEMA = """[columns]
dose = { low = -10, high = 10 }
age = { low = 0, high = 100 }
ward = { levels = ["a", "b", "c"] }
ill = { levels = ["no", "yes"] }
"""
QUICK = {"options.boosting_rounds": 4, "options.rounds": 3}


def site_frame(seed, rows=300):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "dose": rng.normal(size=rows).round(4),
            "age": rng.integers(20, 80, rows),
            "ward": rng.choice(list("abc"), rows),
        }
    )
    risk = frame["dose"] + (frame["ward"] == "a") + rng.normal(0, 0.5, rows)
    return frame.assign(ill=np.where(risk > 0.3, "yes", "no"))


def write_sites(folder, tables, *, on_nodes=False, name="sites.toml"):
    """`tables` has a frame for each file name. Returns the sites file."""
    sections = []
    for file, frame in tables.items():
        path = folder / file
        frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
        node = f'node = "{path.stem}"\n' if on_nodes else ""
        sections.append(f"[[site]]\nname = '{path.stem}'\ntable = '{path}'\n{node}")
    (folder / name).write_text("\n".join(sections))
    (folder / "schema.toml").write_text(SCHEMA)
    return folder / name


def two_tables():
    return {"north.csv": site_frame(1), "south.parquet": site_frame(2)}
