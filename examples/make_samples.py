"""Generates the files that `pacwire samples` hands out: python make_samples.py [FOLDER]."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "generated")
folder.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)

# 300 photos, each labelled by 7 of 30 simulated workers. The last four answer at random.
classes, tasks = np.array(["cat", "dog", "fox"]), [f"photo{i:03}" for i in range(300)]
truth = rng.choice(3, 300, p=[0.45, 0.35, 0.2])
skill = np.concatenate([rng.uniform(0.45, 0.95, 26), np.zeros(4)])
rows = [
    (task, f"w{w:02}", classes[true if rng.random() < skill[w] else rng.integers(3)])
    for task, true in zip(tasks, truth, strict=True)
    for w in rng.choice(30, 7, replace=False)
]
pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv(folder / "labels.csv", index=False)
pd.DataFrame({"task": tasks, "label": classes[truth]}).to_csv(folder / "truth.csv", index=False)
looks = np.array([[0, 0], [2.5, 0.5], [1, 2.5]])[truth] + rng.normal(5, 0.7, (300, 2))
features = pd.DataFrame({"task": tasks, "snout": looks[:, 0], "tail": looks[:, 1]})
features.round(2).to_csv(folder / "features.csv", index=False)

# Four plants that run at different temperatures, and one rule for when a part fails.
site = rng.integers(4, size=1600)
heat, load = rng.normal(60 + 4 * site, 10).round(1), rng.uniform(0, 100, 1600).round()
parts = {
    "site": np.array(["north", "east", "south", "west"])[site],
    "heat": heat,
    "load": load.astype(int),
    "shift": rng.choice(["day", "night"], 1600),
    "failed": np.where(heat + load / 4 > 80, "yes", "no"),
}
pd.DataFrame(parts).to_csv(folder / "sites.csv", index=False)

# 24 homes, each within reach of three of 8 wells.
pairs = [(f"well{w}", f"home{h}") for h in range(24) for w in rng.choice(8, 3, replace=False)]
pd.DataFrame(pairs, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)

# 800 short reviews. The verdict follows the opinions in them, and mixed ones could go either way.
parts_of_a_meal = ["food", "service", "room", "coffee", "dessert", "menu", "bread", "soup"]
opinions = {"superb": 3, "lovely": 2, "good": 1, "fine": 0.5, "dull": -1, "poor": -2, "awful": -3}
reviews = []
for number in range(800):
    things, words = rng.choice(parts_of_a_meal, 2, replace=False), rng.choice(list(opinions), 2)
    text = f"The {things[0]} was {words[0]} and the {things[1]} was {words[1]}."
    liking = sum(opinions[word] for word in words) + rng.normal(0, 0.8)
    reviews.append((f"r{number:03}", text, "positive" if liking > 0 else "negative"))
table = pd.DataFrame(reviews, columns=["task", "text", "label"])
table[["task", "text"]].to_csv(folder / "reviews.csv", index=False)
table[["task", "label"]].to_csv(folder / "reviews-truth.csv", index=False)
(folder / "sources.toml").write_text(
    '[[source]]\nname = "expert"\nprice = 1.0\ntrusted = true\n\n'
    '[[source]]\nname = "crowd"\nprice = 0.05\n'
)
