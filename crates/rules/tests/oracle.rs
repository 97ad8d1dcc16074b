//! Seeded random games, checked at every ply against cozy-chess and against our own notations.

#[path = "../../../tests/support/games.rs"]
mod games;

use cozy_chess::Board;
use games::random_games;
use lojfer_rules::{CastlingStyle, Position};

#[test]
fn moves_and_checks_agree_with_cozy_chess() {
    for game in random_games(900) {
        let mut board = Board::from_fen(&game.start().shredder_fen(), true).unwrap();
        for (ply, position) in game.positions().iter().enumerate() {
            let mut theirs = Vec::new();
            board.generate_moves(|moves| {
                theirs.extend(moves.into_iter().map(|mv| mv.to_string()));
                false
            });
            let mut ours: Vec<_> = position.legal_moves().iter().map(|mv| mv.uci(CastlingStyle::Chess960)).collect();
            theirs.sort();
            ours.sort();
            assert_eq!(ours, theirs, "{position}");
            assert_eq!(position.has_legal_move(), !theirs.is_empty(), "{position}");
            assert_eq!(position.is_check(), !board.checkers().is_empty(), "{position}");
            assert_eq!(position.halfmove_clock(), u16::from(board.halfmove_clock()), "{position}");
            if let Some(mv) = game.moves().get(ply) {
                board.play(mv.uci(CastlingStyle::Chess960).parse().unwrap());
            }
        }
    }
}

#[test]
fn the_incremental_hash_and_both_fens_match_a_fresh_position() {
    for game in random_games(200) {
        for position in game.positions() {
            for fen in [position.to_string(), position.shredder_fen()] {
                let fresh: Position = fen.parse().unwrap();
                assert_eq!((fresh.hash(), fresh), (position.hash(), *position));
            }
        }
    }
}

#[test]
fn every_move_round_trips_and_its_san_agrees_with_cozy_chess() {
    for game in random_games(45) {
        for position in game.positions() {
            let board = Board::from_fen(&position.shredder_fen(), true).unwrap();
            for mv in position.legal_moves() {
                let san = position.san(mv);
                let uci = mv.uci(CastlingStyle::Chess960);
                assert_eq!(cozy_chess::util::parse_san_move(&board, &san).unwrap().to_string(), uci, "{position}");
                assert_eq!(position.parse_san(&san), Ok(mv));
                assert_eq!(position.parse_uci(&uci), Ok(mv));
                assert_eq!(position.parse_uci(&mv.uci(CastlingStyle::Standard)), Ok(mv));
            }
        }
    }
}
