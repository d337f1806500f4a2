import json
from types import SimpleNamespace

import pytest

import pacwire
from pacwire.center.crowd.steps import votes
from pacwire.claims.evidence import Check, Evidence, exponent, meet_delta
from pacwire.claims.lab import QUESTIONS

INSIDE, ACROSS, OUTSIDE = (Check("x", low, low, low + 1, at_most=2) for low in (0, 1.5, 3))


def verdict(out, name):
    [claim] = pacwire.reproduce(out, quick=True, only=[name], backend="inprocess")
    return claim.verdict


@pytest.mark.parametrize(
    ("printed", "corrected", "expected"),
    [
        ([INSIDE, INSIDE], [OUTSIDE], "holds"),
        ([INSIDE, ACROSS], [INSIDE], "inconclusive"),
        ([ACROSS, OUTSIDE], [], "fails"),
        ([OUTSIDE], [INSIDE], "holds-corrected"),
        ([OUTSIDE], [INSIDE, ACROSS], "inconclusive"),
        ([OUTSIDE], [INSIDE, OUTSIDE], "fails"),
        ([Check("x", *[float("nan")] * 3, at_most=1)], [], "inconclusive"),
    ],
)
def test_the_rule(printed, corrected, expected):
    assert Evidence("", printed, "", corrected).verdict == expected


def test_an_exponent_is_a_log_log_slope():
    assert exponent([1, 2, 4], [[1, 3], [4, 12], [16, 48]]) == pytest.approx((2, 2, 2))


def test_breaking_a_protocol_changes_its_verdict(tmp_path, monkeypatch):
    assert verdict(tmp_path / "whole", "majority-vote") == "holds"
    monkeypatch.setattr(votes, "vote_size", lambda points, delta, a: 11)
    assert verdict(tmp_path / "broken", "majority-vote") == "fails"


def test_wasting_examples_changes_a_tables_verdict(tmp_path, monkeypatch):
    def quota(self, setting, player):
        return setting.sample_size(self.epsilon, self.delta, 0)  # a whole sample from each

    monkeypatch.setattr("pacwire.center.collaborative.steps.mixture.Mixture.quota", quota)
    assert verdict(tmp_path, "table-1-algorithm-2") == "fails"


def test_the_command_reports_and_resumes(cli, tmp_path):
    only = ["--only", "filter-lemma", "--only", "figure-1", "--backend", "inprocess"]
    status, out, _ = cli("reproduce", "--quick", "--out", tmp_path, "--json", *only)
    claims = json.loads(out)["claims"]
    assert (status, [claim["verdict"] for claim in claims]) == (0, ["holds-corrected", "holds"])
    assert "filter-lemma: holds-corrected" in (tmp_path / "report.html").read_text()
    stored = {path: path.stat().st_mtime_ns for path in (tmp_path / "runs").rglob("*.json")}
    assert cli("reproduce", "--quick", "--out", tmp_path, "--json", *only)[1] == out
    assert len(stored) == 2
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in stored.items())


def test_there_are_twenty_claims_and_a_misspelt_one_is_refused(refused, tmp_path):
    assert len(QUESTIONS) >= 20
    assert "cn-test" in refused("reproduce", "--out", tmp_path, "--only", "cn-tests")


def test_pooling_cannot_hide_a_setting_that_always_fails():
    good, bad = (SimpleNamespace(protocol="p", success=success) for success in (True, False))
    pooled, apart = meet_delta([[good] * 40] * 15 + [[bad] * 40], 0.1)
    assert (pooled.outcome, apart.outcome) == ("passes", "fails")
