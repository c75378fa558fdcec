import pytest

from trustbook.errors import UsageError
from trustbook.papers.synthetic_data import config as synthetic_data
from trustbook.papers.syre.config import Config


def test_text_from_the_command_line_arrives_typed():
    config = Config.resolve(lr="1e-4", same_start="false", steps="7", gammas="[1e-3, 2]")
    assert (config.lr, config.same_start, config.steps) == (1e-4, False, 7)
    assert config.gammas == (0.001, 2.0)


@pytest.mark.parametrize("text", ["1,2", "[1,2]", "(1, 2,)", " ['1', \"2\"] "])
def test_lists_as_people_type_them(text):
    assert Config.resolve(gammas=text).gammas == (1, 2)


def test_a_given_value_beats_the_profile_which_beats_the_environment(monkeypatch):
    monkeypatch.setenv("TRUSTBOOK_PROFILE", "full")
    assert Config.resolve(profile=None).width == 256
    assert Config.resolve(profile="smoke").n_seeds == 2
    assert Config.resolve(profile="smoke", n_seeds=9).n_seeds == 9
    monkeypatch.delenv("TRUSTBOOK_PROFILE")
    assert Config.resolve().profile == "book"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sigma": 1}, "Unknown parameter 'sigma'. Choose from: profile, .*sigma0"),
        ({"profile": "huge"}, "Choose from: smoke, book, full"),
        ({"steps": "1.5"}, "'1.5' for steps: .*integer"),
        ({"lr": "nan"}, "for lr: .*finite"),
        ({"n_seeds": 0}, "for n_seeds: .*greater than 0"),
        ({"gammas": "[]"}, "for gammas: .*at least 1"),
        ({"gammas": "x"}, "Bad value 'x' for gammas: .*number"),
        ({"device": "gpu"}, "auto, cpu, cuda"),
        ({"data": "my.csv"}, "'default' or 'packaged'"),
    ],
)
def test_bad_values_are_named(given, message):
    with pytest.raises(UsageError, match=message):
        Config.resolve(**given)


def test_n_seeds_reaches_experiments_with_their_own_count():
    config = synthetic_data.Config.resolve(n_seeds="3", text_seeds=4)
    assert (config.n_seeds, config.network_seeds, config.text_seeds) == (3, 3, 4)
