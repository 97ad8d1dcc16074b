"""Runs, sweeps, comparisons and games as pandas frames. Nested fields become columns such as `ends.checkmate`."""

import contextlib
import json
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from ._arena import MatchResult
from ._boards import read_pgn
from ._types import PathLike

__all__ = ["comparison", "games", "metrics", "ratings", "sweep", "sweep_metrics", "sweep_runs"]

_VERSION = 1


def _read(folder: PathLike, name: str, table: str) -> Any:
    path = Path(folder, name)
    content = json.loads(path.read_bytes())
    if content.get("version", 0) > _VERSION:
        raise ValueError(f"{path} is version {content['version']} of its format: upgrade Lojfer")
    if table not in content:
        raise ValueError(f"{path} has no `{table}`; it is the result of another command")
    return content[table]


def metrics(run: PathLike) -> pd.DataFrame:
    """A row for each generation of a run, which may be under way."""
    rows = []
    for line in Path(run, "metrics.jsonl").read_bytes().splitlines():
        # The last line may be half written.
        with contextlib.suppress(ValueError):
            rows.append(json.loads(line))
    # Openings would make hundreds of columns, so they stay dictionaries.
    openings = [row.pop("openings", {}) for row in rows]
    frame = pd.json_normalize(rows).assign(openings=openings)
    empty_columns = [column for column in frame.columns if frame[column].isna().all()]
    return frame.astype({column: float for column in empty_columns}).copy()


def ratings(run: PathLike) -> pd.DataFrame:
    """A run's rated checkpoints, fitted in one pool, with the time and the evaluations that each had taken."""
    rated = pd.DataFrame(_read(run, "ratings.json", "checkpoints"))
    return rated.merge(metrics(run)[["generation", "seconds", "games", "evaluations"]], on="generation")


def sweep(folder: PathLike) -> pd.DataFrame:
    """A row for each arm of a sweep, with its Elo against the baseline, or its balance if the arms differ in their rules."""
    arms = pd.json_normalize(_read(folder, "results.json", "arms"))
    balances = json.loads(Path(folder, "results.json").read_bytes()).get("balance")
    if not balances:
        return arms
    ratings = ["elo", "elo_error", "seed_spread", "games"]
    return arms.drop(columns=ratings).merge(pd.json_normalize(balances), how="left", on="arm")


def sweep_runs(folder: PathLike) -> pd.DataFrame:
    """A row for each arm and seed."""
    return pd.DataFrame(_read(folder, "results.json", "runs"))


def sweep_metrics(folder: PathLike) -> pd.DataFrame:
    """The metrics of all a sweep's runs that did not fail, with the columns `arm` and `seed`."""
    runs = [run for run in _read(folder, "results.json", "runs") if run["error"] is None]
    frames = [metrics(Path(folder, run["folder"])).assign(arm=run["arm"], seed=run["seed"]) for run in runs]
    return pd.concat(frames, ignore_index=True)


def comparison(folder: PathLike) -> pd.DataFrame:
    """A row for each variant and budget of `lojfer compare`."""
    return pd.json_normalize(_read(folder, "results.json", "rows"))


def games(source: MatchResult | PathLike) -> pd.DataFrame:
    """A row for each game of a match or a PGN file: its tags, its `plies` and its final `board`."""
    if not isinstance(source, MatchResult):
        rows = [{**tags, "plies": len(board.move_stack), "board": board} for tags, board in read_pgn(source)]
        return pd.DataFrame(rows)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "games.pgn").write_text(source.pgn, "utf-8")
        return games(Path(folder, "games.pgn"))
