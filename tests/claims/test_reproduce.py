import html
import json
import re
from types import SimpleNamespace

import pytest

import pacwire
from pacwire.center.crowd.steps import votes
from pacwire.claims.evidence import Check, ClaimEvidence, all_meet_delta, fit_exponent
from pacwire.claims.reproduction import conclusion
from pacwire.claims.runner import CLAIMS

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
    assert ClaimEvidence("", printed, "", corrected).verdict == expected


def test_an_exponent_is_a_log_log_slope():
    squares = [[1, 3, 5], [4, 12, 20], [16, 48, 80]]
    assert fit_exponent([1, 2, 4], squares) == pytest.approx((2, 2, 2))


def test_breaking_a_protocol_changes_its_verdict(tmp_path, monkeypatch):
    assert verdict(tmp_path / "whole", "majority-vote") == "holds"
    monkeypatch.setattr(votes, "vote_size", lambda points, delta, a: 11)
    assert verdict(tmp_path / "broken", "majority-vote") == "fails"


@pytest.mark.slow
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
    assert len(CLAIMS) >= 20
    assert "cn-test" in refused("reproduce", "--out", tmp_path, "--only", "cn-tests")


def test_pooling_cannot_hide_a_setting_that_always_fails():
    good, bad = (SimpleNamespace(protocol="p", success=success) for success in (True, False))
    pooled, apart = all_meet_delta([[good] * 40] * 15 + [[bad] * 40], 0.1)
    assert (pooled.outcome, apart.outcome) == ("passes", "fails")


def test_the_correction_stands_beside_its_verdict_and_the_report_opens_plainly(cli, tmp_path):
    only = ["--only", "star-formula", "--only", "figure-3-fork", "--backend", "inprocess"]
    out = cli("reproduce", "--out", tmp_path, *only)[1]
    [corrected] = [line for line in out.splitlines() if line.startswith("star-formula")]
    assert re.search(r"holds-corrected +The formula should have \(1 − μp\)", corrected)
    page = html.unescape((tmp_path / "report.html").read_text())
    assert "<h1>Do the papers' claims hold when they are measured?</h1>" in page
    assert re.findall(r"<p>(.*?)</p>", page[: page.index("<section")]) == [
        "We tested 2 claims by measurement, and 1 holds as stated.",
        "1 claim holds once it is corrected (star-formula).",
        "A test can refute a theorem but cannot prove it.",
    ]


def test_the_opening_names_every_claim_that_does_not_hold():
    verdicts = {"a": "fails", "b": "inconclusive", "c": "fails", "d": "holds"}
    claims = [SimpleNamespace(name=name, verdict=verdict) for name, verdict in verdicts.items()]
    assert conclusion(claims, quick=True)[1] == "2 claims fail (a, c); 1 claim is inconclusive (b)."
    assert conclusion(claims[3:], quick=True)[1] == "None fails, or needs a correction."


@pytest.mark.slow
def test_the_nested_world_needs_log_k_passes(tmp_path):
    assert verdict(tmp_path, "log-k-passes") == "holds"
