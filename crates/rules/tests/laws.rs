//! One test for each of the laws of chess.

#[path = "../../../tests/support/games.rs"]
mod games;

use lojfer_rules::{CastlingStyle, Color, Game, Position, Termination};

fn position(fen: &str) -> Position {
    fen.parse().unwrap()
}

/// The game after some moves in SAN. An empty FEN is the standard start.
fn played(fen: &str, moves: &str) -> Game {
    let mut game = if fen.is_empty() { Game::default() } else { Game::new(position(fen)) };
    for san in moves.split_whitespace() {
        game.play(game.position().parse_san(san).unwrap());
    }
    game
}

fn termination(game: &Game) -> Option<Termination> {
    game.outcome().map(|outcome| outcome.termination)
}

fn allows(fen: &str, san: &str) -> bool {
    position(fen).parse_san(san).is_ok()
}

#[test]
fn pieces_move_as_published_perft_counts_say() {
    assert_eq!(Position::default().perft(5), 4_865_609);
    assert_eq!(position("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -").perft(4), 4_085_603);
    assert_eq!(position("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -").perft(5), 674_624);
}

#[test]
fn a_check_must_be_answered() {
    let checked = position("4k3/8/8/8/7b/8/P5P1/R3K3 w Q -");
    let mut answers: Vec<_> = checked.legal_moves().iter().map(|&mv| checked.san(mv)).collect();
    answers.sort();
    assert_eq!(answers, ["Kd1", "Kd2", "Ke2", "Kf1", "g3"]);
}

#[test]
fn checkmate_wins() {
    assert_eq!(played("", "f3 e5 g4 Qh4").outcome().unwrap().winner, Some(Color::Black));
}

#[test]
fn castling_needs_an_empty_and_safe_path() {
    assert!(allows("4k3/8/8/8/8/8/8/R3K2R w KQ -", "O-O"));
    assert!(!allows("4k3/8/8/8/8/8/8/RN2K2R w KQ -", "O-O-O"), "a piece in the rook's way");
    assert!(!allows("4k3/4r3/8/8/8/8/8/R3K2R w KQ -", "O-O"), "out of check");
    assert!(!allows("4k3/5r2/8/8/8/8/8/R3K2R w KQ -", "O-O"), "through check");
    assert!(!allows("4k3/6r1/8/8/8/8/8/R3K2R w KQ -", "O-O"), "into check");
    assert!(allows("4k3/1r6/8/8/8/8/8/R3K2R w KQ -", "O-O-O"), "only the rook passes an attacked square");
}

#[test]
fn castling_rights_end_when_a_piece_moves_or_is_taken() {
    let rights = |moves| played("r3k2r/8/8/8/8/8/8/R3K2R w KQkq -", moves).position().to_string();
    assert!(rights("Kd1 Kd8 Ke1 Ke8").contains(" w - "));
    assert!(rights("Rg1 Rb8 Rh1 Ra8").contains(" w Qk "));
    assert!(rights("Rxa8+").contains(" b Kk "));
}

#[test]
fn chess960_castling_ends_on_the_standard_squares() {
    assert!(played("4k3/8/8/8/8/8/8/5KR1 w G -", "O-O").position().to_string().contains("/5RK1 b"));
    assert!(played("4k3/8/8/8/8/8/8/RK6 w A -", "O-O-O").position().to_string().contains("/2KR4 b"));
    assert!(!allows("4k3/8/8/8/8/8/8/rRK5 w B -", "O-O-O"), "the rook shields its king");
}

#[test]
fn a_second_rook_on_the_wing_gives_no_phantom_castle() {
    let game = played("4k3/8/8/8/8/8/8/4K1RR w G -", "Rg2 Kd8");
    assert!(game.start().to_string().contains(" w G "));
    assert!(game.position().legal_moves().iter().all(|mv| !mv.is_castle()));
    assert!(!allows("4k3/8/8/8/8/8/8/4K1RR w K -", "O-O"), "the inner rook is in the way");
}

#[test]
fn castling_is_written_in_the_style_asked_for() {
    let both = position("4k3/8/8/8/8/8/8/4K2R w K -");
    let castle = both.parse_san("O-O").unwrap();
    assert_eq!([castle.uci(CastlingStyle::Standard), castle.uci(CastlingStyle::Chess960)], ["e1g1", "e1h1"]);
    assert_eq!([both.parse_uci("e1g1"), both.parse_uci("e1h1")], [Ok(castle), Ok(castle)]);
    let rook_move = position("k7/8/8/8/8/8/8/K3R3 w - -").parse_uci("e1h1").unwrap();
    assert!(!rook_move.is_castle());
    assert_eq!(rook_move.uci(CastlingStyle::Standard), "e1h1");
}

#[test]
fn en_passant_lasts_one_move_and_may_not_expose_the_king() {
    assert!(played("", "e4 a6 e5 d5 exd6").position().to_string().contains("p2P4/8/8"));
    assert!(played("", "e4 a6 e5 d5 a3 a5").position().parse_san("exd6").is_err());
    assert!(!allows("4k3/8/8/K2pP2r/8/8/8/8 w - d6", "exd6"));
}

#[test]
fn a_pawn_promotes_to_any_of_four_pieces() {
    let fen = "7k/P7/8/8/8/8/8/K7 w - -";
    assert!(["a8=Q", "a8=R", "a8=B", "a8=N"].iter().all(|san| allows(fen, san)));
    assert!(["a8", "a8=K", "a8=P"].iter().all(|san| !allows(fen, san)));
}

#[test]
fn stalemate_draws() {
    assert_eq!(termination(&played("7k/8/5K2/8/8/8/8/6Q1 w - -", "Qg6")), Some(Termination::Stalemate));
}

#[test]
fn insufficient_material_draws() {
    let dead = |pieces| termination(&played(&format!("k7/8/8/8/{pieces}/8/8/K7 w - -"), "")).is_some();
    assert!(["8", "2N5", "2b5", "2B1b3", "2B3B1"].into_iter().all(dead));
    assert!(!["2P5", "2R5", "2NN4", "2Nn4", "2Bn4", "1bB5"].into_iter().any(dead));
}

#[test]
fn mating_material_counts_the_opponents_blockers() {
    let can_mate = |pieces| position(&format!("k7/8/8/8/{pieces}/8/8/K7 w - -")).has_winning_material(Color::White);
    assert!(["2P5", "2Nr4", "2Bp4", "2Bn4", "1bB5", "2NN4"].into_iter().all(can_mate));
    assert!(!["2q5", "1qN5", "2Br4", "2B1b3"].into_iter().any(can_mate));
}

#[test]
fn threefold_is_a_claim_and_fivefold_is_automatic() {
    let shuffled = |times| played("", &"Nf3 Nf6 Ng1 Ng8 ".repeat(times));
    assert_eq!(termination(&shuffled(1)), None);
    assert_eq!(termination(&shuffled(2)), Some(Termination::ThreefoldRepetition));
    assert_eq!(shuffled(3).automatic_outcome(), None);
    assert_eq!(shuffled(4).automatic_outcome().unwrap().termination, Termination::FivefoldRepetition);
}

#[test]
fn only_usable_rights_make_positions_differ() {
    let repeated = Some(Termination::ThreefoldRepetition);
    assert_eq!(termination(&played("", "e4 Nf6 Nf3 Ng8 Ng1 Nf6 Nf3 Ng8 Ng1")), repeated);
    let moves = "e4 Nf6 Nf3 Ng8 Ng1 Nf6 Nf3 Ng8 Ng1";
    assert_eq!(termination(&played("3k2n1/8/8/8/3p4/8/4P3/K2R2N1 w - -", moves)), repeated, "the capturer is pinned");
    assert_eq!(termination(&played("3k2n1/8/8/8/3p4/8/4P3/K1R3N1 w - -", moves)), None, "the capture was possible");
    assert_eq!(termination(&played("4k3/8/8/8/8/8/8/4K2R w K -", &"Rg1 Kd8 Rh1 Ke8 ".repeat(2))), None, "castling was");
}

#[test]
fn fifty_moves_is_a_claim_and_seventy_five_is_automatic() {
    let after = |clock, san| played(&format!("7k/8/8/8/8/8/P7/1R2K3 w - - {clock} 90"), san);
    assert_eq!(termination(&after(98, "Rb2")), None);
    assert_eq!(termination(&after(99, "Rb2")), Some(Termination::FiftyMoves));
    assert_eq!(termination(&after(99, "a3")), None);
    assert_eq!(after(148, "Rb2").automatic_outcome(), None);
    assert_eq!(after(149, "Rb2").automatic_outcome().unwrap().termination, Termination::SeventyFiveMoves);
}

#[test]
fn mate_on_the_hundredth_half_move_wins() {
    assert_eq!(termination(&played("7k/8/6K1/8/8/8/8/R7 w - - 99 80", "Ra8")), Some(Termination::Checkmate));
}

#[test]
fn unplayable_positions_are_refused_with_the_reason() {
    for (fen, reason) in [
        ("8/8/8/8/8/8/8/K7 w - -", "Black has no king"),
        ("k7/8/8/8/8/8/8/K6K w - -", "White has more than one king"),
        ("k6P/8/8/8/8/8/8/K7 w - -", "pawn on h8"),
        ("k6R/8/8/8/8/8/8/K7 w - -", "Black is in check"),
        ("kK6/8/8/8/8/8/8/8 b - -", "White is in check"),
        ("k8/8/8/8/8/8/8/K7 w - -", "8 ranks of 8 squares"),
        ("k7/8/8/8/8/8/8/K7 white - -", "`w` or `b`"),
        ("k7/8/8/8/8/8/8/K7 w - - x 1", "half-move clock"),
        ("k7/8/8/8/8/8/8/K7", "this has 1"),
    ] {
        let message = fen.parse::<Position>().unwrap_err().to_string();
        assert!(message.contains(reason), "{fen}: {message}");
    }
}

#[test]
fn void_rights_are_dropped() {
    assert_eq!(position("4k2r/8/8/3P4/8/8/4K3/R6R w KQkq e6").to_string(), "4k2r/8/8/3P4/8/8/4K3/R6R w k - 0 1");
}

#[test]
fn crowded_and_unreachable_positions_are_played() {
    assert_eq!(position("R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -").legal_moves().len(), 218);
    let triple_check = position("k3r3/8/8/8/1b5b/8/3R4/4K2r w - -");
    assert!(triple_check.legal_moves().iter().all(|mv| mv.from() == triple_check.king(Color::White)));
}

#[test]
fn there_are_960_start_arrays() {
    let all: std::collections::HashSet<_> = (0..960).map(|number| Position::chess960(number, number).hash()).collect();
    assert_eq!(all.len(), 960);
    assert_eq!(Position::default().to_string(), "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1");
    assert_eq!(Position::chess960(0, 959).shredder_fen(), "rkrnnqbb/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w HFca - 0 1");
}

#[test]
fn the_tactical_moves_are_the_captures_and_promotions() {
    for game in games::random_games(100) {
        for position in game.positions() {
            let mut listed = Vec::new();
            position.for_each_tactical_move(|mv| listed.push(mv));
            let mut expected = position.legal_moves().to_vec();
            expected.retain(|&mv| position.captured(mv).is_some() || mv.promotion().is_some());
            listed.sort_unstable();
            expected.sort_unstable();
            assert_eq!(listed, expected, "{position}");
        }
    }
}

#[test]
fn a_position_can_return_to_exactly_those_that_one_of_its_moves_repeats() {
    let mut returns = 0;
    for game in games::random_games(100) {
        for (ply, position) in game.positions().iter().enumerate() {
            let children: Vec<_> = position.legal_moves().iter().map(|&mv| position.after(mv).hash()).collect();
            for earlier in game.positions()[..ply].iter().rev().take(position.halfmove_clock().into()) {
                assert_eq!(position.can_return_to(earlier), children.contains(&earlier.hash()), "{position} {earlier}");
                returns += usize::from(position.can_return_to(earlier));
            }
        }
    }
    assert!(returns > 100, "{returns}");
}
