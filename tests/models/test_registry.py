import json
import zipfile
from datetime import date

import pytest

from costwall.core.errors import InputError
from costwall.evaluation.ledger import read_trials
from costwall.evaluation.trials import Trial
from costwall.models.card import Gate, StoredModel
from costwall.models.registry import Registry
from costwall.research.training.pipeline import Challenger, train


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def registry(home):
    return Registry(home)


@pytest.fixture
def add(home):
    def add(name, kind="state", passed=True):
        model = StoredModel.unjudged(
            {"scale": 0.1, "day": date(2024, 2, 1), "sizes": (1, 2)},
            {"weights.safetensors": name.encode()},
            kind=kind,
            learner="ridge",
            cutoff=date(2024, 3, 1),
            fingerprint="data",
        )
        measured, trial = (Gate(passed, "a reason"), []), Trial((name,), "", name, days=9)
        challenger = Challenger(model, "", {}, lambda champion, trials: measured, [trial])
        return train(name, kind, lambda: challenger, home).card

    return add


def edit_card(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_model_reads_back_as_saved_and_is_a_numbered_trial(add, registry, home):
    add("first")
    saved = add("second", passed=False)
    loaded = registry.load("second")
    assert (loaded.card, loaded.files) == (saved, {"weights.safetensors": b"second"})
    assert saved.trial == 2
    assert [trial.status for trial in read_trials(home).numbered.values()] == ["passed", "rejected"]


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "Champion", "a@b", "TAKEN"])
def test_a_name_that_is_unsafe_reserved_or_taken_is_refused(add, registry, name):
    add("taken")
    with pytest.raises(InputError, match=r"cannot name|already"):
        add(name)
    assert registry.names() == ["taken"]
    assert read_trials(registry.folder.parent).count == 1


def test_the_gate_is_given_the_champion_and_every_trial_with_its_own(add, registry, home):
    old = add("old")
    registry.promote("old")
    trials = [Trial((name,), "train", name, days=9) for name in ("baseline", "new")]

    def measure(champion, count):
        return Gate(False, f"{champion.card.name} {count}"), []

    challenger = Challenger(registry.load("old"), "", {}, measure, trials)
    card = train("new", "state", lambda: challenger, home).card
    assert (card.gate.reason, card.gate.incumbent) == ("old 3", old.hash)
    assert (card.parent, card.trial) == ("old", 3)
    statuses = [trial.status for trial in read_trials(home).numbered.values()]
    assert statuses == ["passed", "", "rejected"]


def test_each_kind_has_its_own_champion_and_rolls_back_in_order(add, registry):
    for name in "abc":
        registry.promote(add(name).name)
    registry.promote(add("d", kind="daily").name)
    assert [registry.roll_back("state").name for _ in range(2)] == ["b", "a"]
    assert registry.champions() == {"state": "a", "daily": "d"}
    with pytest.raises(InputError, match="no earlier state champion"):
        registry.roll_back("state")
    with pytest.raises(InputError, match="is a daily model"):
        registry.resolve("d", "state")


def test_only_force_promotes_a_model_that_failed_or_never_met_the_champion(add, registry):
    add("failed", passed=False), add("rival"), add("first")
    with pytest.raises(InputError, match="no champion"):
        registry.resolve("champion", "state")
    registry.promote("first")
    with pytest.raises(InputError, match="did not pass its gate: a reason"):
        registry.promote("failed")
    with pytest.raises(InputError, match="never compared with the champion, 'first'"):
        registry.promote("rival")
    assert registry.promote("failed", force=True).action == "force"
    assert registry.resolve("champion", "state").card.name == "failed"


def test_a_pinned_hash_must_match(add, registry):
    card = add("m")
    assert registry.resolve(f"m@{card.hash}", "state").card == card
    with pytest.raises(InputError, match=f"has the hash {card.hash}"):
        registry.resolve("m@0000", "state")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda m: (m / "weights.safetensors").write_bytes(b""), "weights.safetensors has changed"),
        (lambda m: (m / "weights.safetensors").unlink(), "has no weights.safetensors"),
        (lambda m: (m / "card.json").write_text('{"format": 1, "na'), "card.json is damaged"),
        (lambda m: edit_card(m / "card.json", cutoff="2020-01-01"), "card.json has changed"),
        (lambda m: edit_card(m / "card.json", files={"../x.txt": ""}), "not a file of weights"),
        (lambda m: edit_card(m / "card.json", format=99, gate=None), "newer costwall"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(add, registry, spoil, message):
    add("m")
    spoil(registry.folder / "m")
    with pytest.raises(InputError, match=message):
        registry.load("m")


def test_an_import_takes_only_checked_weights(add, registry, tmp_path):
    card, path, other = add("m"), tmp_path / "m.zip", Registry(tmp_path / "other")
    registry.export("m", path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("../stray.py", "")
    assert other.import_(path, "renamed").hash == card.hash
    assert {file.name for file in other.folder.glob("renamed/*")} == {"card.json", *card.files}
    assert not other.champions()
    assert not list(tmp_path.rglob("stray.py"))

    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="Name a file made by"):
        other.import_(path)


def test_the_commands_list_promote_roll_back_and_share(add, registry, costwall, tmp_path):
    add("a"), add("broken"), add("weak", passed=False)
    (registry.folder / "broken" / "card.json").write_text("")
    costwall("models", "promote", "a")
    costwall("models", "promote", "weak", "--force")
    assert "'a' is the state champion" in costwall("models", "rollback").stdout
    rows = json.loads(costwall("models", "list", "--format", "json").stdout)
    assert [row["status"] for row in rows] == ["champion", "unreadable", "rejected"]
    costwall("models", "export", "a")
    costwall("models", "import", "a.zip", "--name", "b")
    assert json.loads(costwall("models", "show", "b").stdout)["hash"] == rows[0]["hash"]
