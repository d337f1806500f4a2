import pytest


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "job"


@pytest.fixture(autouse=True)
def quick_outputs(request, monkeypatch):
    """A report and a model take longer than a small job, so most tests skip them."""
    if "all_outputs" not in request.fixturenames:
        monkeypatch.setattr("pacwire.jobs.outcome.render_job_report", lambda *given: b"report")
        monkeypatch.setattr("pacwire.jobs.outcome._fit_model", lambda *given: None)


@pytest.fixture
def all_outputs():
    pass
