import pytest

from pacwire.errors import InputError
from pacwire.files.sources_file import check_sources, read_sources

EXPERT = '[[source]]\nname = "expert"\nprice = 2\ntrusted = true\n'
CROWD = '[[source]]\nname = "crowd"\nprice = 0.07\n'
JUDGE = '[[source]]\nname = "judge"\nprice = 1.53e-5\nmodel = "m"\nprompt = "{text}"\n'
URL = 'url = "http://localhost:8080/v1"\n'


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "sources.toml"
    path.write_text(text, encoding)
    return read_sources(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_workers_belong_to_the_source_that_names_them_or_to_the_crowd(tmp_path, encoding):
    sources = read(tmp_path, EXPERT + CROWD + JUDGE + URL, encoding)
    assert [source.millionths for source in sources] == [2_000_000, 70_000, 16]
    assert sources.of_worker("Expert. ") is sources.trusted
    assert sources.of_worker("judge").is_judge
    assert sources.of_worker(17) is sources.crowd
    assert check_sources(sources.to_tables(), "stored") == sources


def test_without_a_crowd_an_unnamed_worker_has_no_source(tmp_path):
    assert read(tmp_path, EXPERT).of_worker("ann") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[source]\nname = 'a'\nprice = 1", "double brackets"),
        ("[[source]]\nname = 'a'", "source 1 needs a price"),
        ("[[source]]\nname = 'a'\nprice = -1", "price: it should be greater"),
        ("[[source]]\nname = 'a'\nprice = nan", "price: it should be"),
        ("[[source]]\nname = 'a'\nprise = 1", "Did you mean 'price'"),
        ("budget = 3\n" + EXPERT, "'budget' outside"),
        (EXPERT + EXPERT.replace("expert", "Expert"), "more than one source named"),
        (EXPERT + EXPERT.replace("expert", "ann"), "Only one source can be trusted"),
        (CROWD + "trusted = true", "choose another name"),
        (JUDGE, "only a source with a url takes 'model', 'prompt'"),
        (EXPERT + URL, "needs a model and a prompt"),
        (JUDGE + "url = 'localhost:8080'", "write an address"),
        (JUDGE + "url = 'http://me:secret@localhost/v1'", "leave out any password"),
        (JUDGE + URL + "key_variable = 'sk_secret'", "not the key"),
        (JUDGE + URL + "api_key = 'secret'", "unknown key, 'api_key'"),
    ],
)
def test_a_fault_is_named_and_no_key_is_repeated(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as raised:
        read(tmp_path, text)
    assert "secret" not in str(raised.value)
