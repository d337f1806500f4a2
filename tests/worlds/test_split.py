"""The split of a table's rows, in every world that has one."""

import numpy as np
import pandas as pd
import pytest

import pacwire
from pacwire.errors import InputError
from pacwire.studies.compare import table_scenario
from pacwire.trials.prepare import prepare
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.labelled import read_labelled
from pacwire.worlds.split import partition, split_by_site, split_rows

KINDS = {"table": {"player": "site"}, "sites": {"player": "site"}, "pool": {"drop": ["site"]}}
RNG = np.random.default_rng(0)
ROWS = 300
# The first feature, `mark`, tells the rows apart. Families have from 1 to 24 rows, at both sites.
FAMILY = np.repeat(np.arange(24), np.arange(1, 25))
TABLE = pd.DataFrame(
    {
        "mark": np.arange(ROWS) + 0.5,
        "dose": RNG.normal(size=ROWS).round(3),
        "age": RNG.integers(20, 90, ROWS),
        "site": RNG.choice(["north", "south"], ROWS),
        "y": RNG.integers(2, size=ROWS),
    }
)


def world_of(frame, kind, **keys):
    scenario = table_scenario(kind, frame, label="y", **KINDS[kind] | keys)
    return prepare(scenario, ["repeated-labels" if kind == "pool" else "send-all"], {}).world


def parts_of(world, kind, seed):
    """The marks of the rows in each part of the split. The evaluator's part is the last."""
    population = world.populate(seed)
    if kind == "table":
        parts = zip(*(vars(rows).values() for rows in population), strict=True)
        points = [np.concatenate([rows.points for rows in part]) for part in parts]
    elif kind == "sites":
        training = np.concatenate([site.rows.points for site in population])
        points = [training, population.holdout.test.points]
    else:
        points = [population.holdout.hypotheses.points, population.holdout.test.points]
    return [part[:, 0].astype(int) for part in points]


def read(frame, **keys):
    return read_labelled(TableKeys(path=frame, label="y", **keys), None)


@pytest.mark.parametrize("kind", KINDS)
def test_each_row_is_in_one_part_and_each_seed_has_other_test_rows(kind):
    world = world_of(TABLE, kind)
    first, again, second = (parts_of(world, kind, seed) for seed in (0, 0, 1))
    assert sorted(np.concatenate(first)) == list(range(ROWS))
    assert len(first[-1]) == pytest.approx(ROWS / (5 if kind == "sites" else 4), abs=2)
    assert set(first[-1]) == set(again[-1]) != set(second[-1])


@pytest.mark.parametrize("kind", KINDS)
def test_groups_of_unequal_size_stay_whole_and_no_row_is_lost(kind):
    world = world_of(TABLE.assign(family=FAMILY), kind, group="family")
    test_families = set()
    for seed in range(6):
        parts = parts_of(world, kind, seed)
        assert sorted(np.concatenate(parts)) == list(range(ROWS))
        assert sum(len(set(FAMILY[part])) for part in parts) == 24
        assert 0.1 < len(parts[-1]) / ROWS < 0.4
        test_families.add(frozenset(FAMILY[parts[-1]]))
    assert len(test_families) == 6


@pytest.mark.parametrize("kind", KINDS)
def test_the_setting_counts_the_rows_that_a_grouped_split_gives(kind):
    world = world_of(TABLE.assign(family=FAMILY), kind, group="family")
    for seed in range(3):
        setting = world.in_trial(world.setting, world.populate(seed))
        counted = setting.total_rows if kind == "sites" else np.sum(setting.rows)
        assert counted == len(parts_of(world, kind, seed)[0])


def test_one_huge_group_is_learned_from():
    groups = np.r_[np.zeros(600, int), np.arange(400) // 10 + 1]
    for seed in range(10):
        test, _ = split_rows(np.arange(1000), (200, 800), groups, np.random.default_rng(seed))
        assert 0 not in groups[test]
        assert len(test) >= 80


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_of_one_group_is_refused(kind):
    with pytest.raises(InputError, match="in one group"):
        world_of(TABLE.assign(family="Smith"), kind, group="family")


@pytest.mark.parametrize("kind", KINDS)
def test_copies_of_a_row_stay_on_one_side(kind):
    copied = TABLE.sample(900, replace=True, random_state=0)
    copied["site"] = np.resize(["north", "south"], 900)
    world = world_of(copied, kind)
    parts = parts_of(world, kind, seed=0)
    assert sum(map(len, parts)) == 900
    assert sum(len(set(part)) for part in parts) == copied["mark"].nunique()
    assert f"{900 - copied['mark'].nunique()} of the 900 rows are identical" in " ".join(
        world.notes
    )


@pytest.mark.parametrize(
    "frame",
    [
        pd.concat([TABLE, TABLE[:40]]),
        pd.concat([TABLE] * 2).assign(id=range(600)),
        pd.concat([TABLE.assign(id=[f"P{n}" for n in range(ROWS)])] * 2),
        pd.concat([TABLE.assign(y=0), *[TABLE[:10].assign(y=1, mark=-TABLE["mark"], age=19)] * 20]),
    ],
    ids=["a few", "with new ids", "with their ids", "a rare class oversampled"],
)
def test_copies_are_found(frame):
    table = read(frame)
    originals = frame.groupby(["mark", "y"]).ngroup()
    assert len(set(zip(table.groups, originals, strict=True))) == originals.nunique()
    assert len(set(table.groups)) == originals.nunique()
    assert read(frame, group_copies=False).groups is None


def test_copies_and_named_groups_are_both_kept_whole():
    frame = pd.concat([TABLE.assign(visit=range(ROWS)), TABLE.assign(visit=range(ROWS, 2 * ROWS))])
    frame["visit"] //= 2
    groups, _ = pd.factorize(read(frame, group="visit").groups)
    assert groups.tolist() == [*np.arange(ROWS) // 2] * 2


@pytest.mark.parametrize("seed", range(10))
def test_rows_that_repeat_by_chance_are_split_at_random(seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(1000, 1))
    columns = np.round((shared + rng.normal(size=(1000, 1 + seed % 5))) * rng.uniform(0.5, 1.5))
    frame = pd.DataFrame(columns).add_prefix("x").assign(twice=2 * columns[:, 0])
    assert frame.duplicated().mean() > 0.05
    assert read(frame.assign(y=columns.sum(axis=1) > 0)).groups is None


BATCHES = np.repeat(RNG.integers(2, size=ROWS // 10), 10)


@pytest.mark.parametrize(
    "column",
    [
        {"n": np.arange(ROWS)},
        {"ticket": 70_000 + np.cumsum(RNG.integers(1, 6, ROWS))},
        {"PassengerId": np.cumsum(RNG.integers(1, 5000, ROWS))},
        {"case": [f"C-{n:04}" for n in range(ROWS)]},
    ],
    ids=lambda column: next(iter(column)),
)
@pytest.mark.parametrize("labels", [BATCHES, np.sort(BATCHES)], ids=["batches", "sorted"])
def test_a_running_id_that_carries_the_label_is_left_out(column, labels):
    [name] = column
    frame = TABLE[["dose"]].assign(**column, y=labels).sample(frac=1, random_state=0)
    table = read(frame)
    assert table.rows.points.shape == (ROWS, 1)
    assert f"Left out column {name!r}" in " ".join(table.notes)
    assert read(frame, keep=[name]).rows.points.shape == (ROWS, 2)


@pytest.mark.parametrize(
    "column",
    [
        {"income": np.sort(RNG.integers(10**6, size=ROWS))},
        {"at": 1_700_000_000 + np.arange(ROWS)},
        {"year": 1700 + np.arange(ROWS)},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_sorted_measurement_is_not_an_id(column):
    assert read(TABLE[["dose"]].assign(**column, y=BATCHES)).rows.points.shape == (ROWS, 2)


def test_a_plain_row_has_one_price_in_every_command():
    frame = TABLE.assign(age=np.arange(ROWS) % 16, ward=np.resize(["a", "b", "c"], ROWS))
    # Two real numbers, a whole number below 16, one of three wards or a blank, and the label.
    prices = {world_of(frame, kind).setting.example_bits for kind in ("table", "sites")}
    assert prices == {32 + 32 + 4 + 2 + 1}


@pytest.mark.parametrize("kind", KINDS)
def test_changing_any_input_changes_the_digest(kind):
    def changed(frame, column):
        return frame.assign(**{column: np.roll(frame[column], 1)})

    tables = [TABLE, *(changed(TABLE, column) for column in TABLE)]
    digests = [world_of(table, kind).digest for table in tables]
    if kind != "table":
        test = TABLE.assign(mark=TABLE["mark"] + 0.25)
        tests = [test, changed(test, "dose"), changed(test, "y")]
        digests += [world_of(TABLE, kind, test=each).digest for each in tests]
    assert len(set(digests)) == len(digests)
    assert world_of(TABLE.copy(), kind).digest == digests[0]


def test_a_group_hides_what_a_model_has_memorised():
    frame = TABLE.assign(family=FAMILY, mark=FAMILY + 0.5, y=FAMILY % 2)
    how = {"learner": "tree", "protocols": "send-all", "backend": "inprocess"}

    def error(**keys):
        found = pacwire.collaborate(frame, label="y", player="site", **how, **keys)
        return found.results[0].mean_error

    assert error(drop=["family", "dose", "age"]) < 0.1
    assert error(drop=["dose", "age"], group="family") > 0.3


def test_groups_that_would_leave_a_site_with_an_empty_part_are_refused():
    # Each site has two of three groups, and some two of those must be in the same part.
    sites, groups = list(np.arange(6).reshape(3, 2)), np.array([0, 1, 1, 2, 2, 0])
    with pytest.raises(InputError, match="groups cannot be split"):
        split_by_site(sites, [(1, 1)] * 3, groups, seed=0)


@pytest.mark.parametrize("skew", [0.3, 3])
def test_the_sites_shares_of_a_class_vary_as_a_dirichlet_draws_do(skew):
    classes, rows, k = 200, 200, 5
    labels = np.repeat(np.arange(classes), rows)
    owners = partition(labels, k, skew, np.random.default_rng(0)).reshape(classes, rows)
    shares = [(owners == site).mean(axis=1) for site in range(k)]
    assert np.var(shares) == pytest.approx((k - 1) / k**2 / (k * skew + 1), rel=0.2)
