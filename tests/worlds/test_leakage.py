"""Tables that would score better than they deserve."""

import numpy as np
import pandas as pd
import pytest

import pacwire
from pacwire.errors import InputError
from pacwire.studies.compare import table_scenario
from pacwire.trials.prepare import prepare

RNG = np.random.default_rng(0)
ILL = RNG.integers(2, size=400)
CLEAN = pd.DataFrame(
    {"site": ["north", "south"] * 200, "dose": RNG.normal(ILL).round(2), "ill": ILL}
)
PATIENT = np.arange(400) // 5
VISITS = pd.DataFrame(
    {
        "site": np.where(PATIENT % 2, "north", "south"),
        "patient": PATIENT,
        "height": RNG.random(80)[PATIENT],
        "ill": ILL[PATIENT],
    }
)
KINDS = {"table": {"player": "site"}, "sites": {"player": "site"}, "pool": {"drop": ["site"]}}


def prepared(frame, kind="table", **world):
    scenario = table_scenario(kind, frame, label="ill", **KINDS[kind] | world)
    return prepare(scenario, ["repeated-labels" if kind == "pool" else "send-all"], {})


def notes(frame, kind="table", **world):
    return " ".join(prepared(frame, kind, **world).header.notes)


def collaborate(frame, **given):
    given = {"learner": "tree", "protocols": "send-all", "backend": "inprocess"} | given
    return pacwire.collaborate(frame, label="ill", player="site", **given)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "leak",
    [
        np.where(ILL, RNG.choice(list("acegi"), 400), RNG.choice(list("bdfh"), 400)),
        ILL + RNG.random(400),
        np.where(ILL, RNG.random(400), np.nan),
        np.where(ILL, np.arange(400).astype(str).astype(object) + "x", ""),
    ],
)
def test_a_column_that_gives_the_label_away_is_named(kind, leak):
    assert "'hint' alone gives the label" in notes(CLEAN.assign(hint=leak), kind)


def test_a_useful_column_is_not_a_leak():
    hint = np.where(RNG.random(400) < 0.9, ILL, 1 - ILL)
    assert notes(CLEAN.assign(hint=hint, id=range(400))) == ""


def test_a_success_that_needs_no_learning_is_pointed_out(cli, tmp_path):
    rare = CLEAN.assign(ill=np.arange(400) % 33 == 0)
    assert "commonest label errs on 3.2%" in notes(rare)
    assert "one label only at 'north', 'south'" in notes(CLEAN.assign(ill=CLEAN["site"] == "north"))
    [result] = collaborate(CLEAN).results
    parts = prepared(CLEAN).world.populate(0)
    commonest = np.concatenate([rows.learning.labels for rows in parts]).mean() > 0.5
    assert result.commonest_error == max(
        (rows.held_out.labels != commonest).mean() for rows in parts
    )
    rare.to_csv(tmp_path / "a.csv.gz", index=False)
    arguments = "--label", "ill", "--player", "site", "--learner", "stump", "--backend", "inprocess"
    out = " ".join(cli("collaborate", tmp_path / "a.csv.gz", *arguments)[1].split())
    assert "(label: ill, site: site): 400 rows" in out
    assert "other than the commonest" in out


def test_a_column_that_should_be_a_group_is_named():
    assert "--group patient" in notes(VISITS, drop=["patient"])
    assert "--group patient" in notes(VISITS)
    assert "--group" not in notes(VISITS, group="patient")


def test_a_site_that_is_too_small_is_left_out():
    found = collaborate(pd.concat([CLEAN[:3].assign(site="annex"), CLEAN]))
    assert "annex (3 rows)" in found.notes[0]
    assert found.results[0].transcript == collaborate(CLEAN).results[0].transcript
    with pytest.raises(InputError, match="Too few"):
        collaborate(CLEAN[:6])
