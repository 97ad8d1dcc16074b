import pytest

import lojfer
from lojfer import nn


def test_a_network_replaces_only_a_network(tmp_path):
    module = nn.load("default")
    for _ in range(2):
        nn.save(module, tmp_path / "net")
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="notes"):
        nn.save(module, tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
    with pytest.raises(OSError, match="/dev/full"):
        nn.save(module, "/dev/full")


def test_games_are_saved_only_into_a_folder_of_their_own(tmp_path):
    games = lojfer.selfplay("material", 2, nodes=2, max_plies=10)
    games.save(tmp_path / "games")
    for taken in (tmp_path / "games", tmp_path):
        with pytest.raises(FileExistsError):
            games.save(taken)
    assert len(lojfer.Games(tmp_path / "games")) == 2
