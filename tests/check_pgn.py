"""Read a PGN file with python-chess, and print each game's White, result and plies as JSON."""

import json
import sys

import chess.pgn

games = []
with open(sys.argv[1], encoding="utf-8") as file:
    while game := chess.pgn.read_game(file):
        assert not game.errors, game.errors
        board = game.end().board()
        result = game.headers["Result"]
        if game.headers.get("Termination") == "normal":
            assert board.result(claim_draw=True) == result, game.headers
        games.append([game.headers["White"], result, len(board.move_stack)])
print(json.dumps(games))
