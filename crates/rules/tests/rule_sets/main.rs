//! The rule sets, against a plain generator and by examples. tests/python/test_rules.py has the outside oracles.

#[path = "../../../../tests/support/games.rs"]
mod games;
mod slow;

use games::{games_under, rule_sets};
use lojfer_rules::{CastlingStyle, Color, Epd, Game, Move, PgnReader, PgnWriter, Position, Rules, Termination};

fn position(rules: &str, fen: &str) -> Position {
    Position::from_fen(fen, rules.parse().unwrap()).unwrap()
}

/// The game after some moves in SAN. An empty FEN is the start.
fn played(rules: &str, fen: &str, moves: &str) -> Game {
    let mut game =
        Game::new(if fen.is_empty() { rules.parse::<Rules>().unwrap().start() } else { position(rules, fen) });
    for san in moves.split_whitespace() {
        game.play(game.position().parse_san(san).unwrap());
    }
    game
}

fn end(game: &Game) -> Option<(Option<Color>, Termination)> {
    game.outcome().map(|outcome| (outcome.winner, outcome.termination))
}

fn agrees_with_the_plain_generator(rules: &str, positions: usize) {
    let names: Vec<_> = rules.split('+').collect();
    for game in games_under(rules, positions) {
        let mut board = slow::Board::new(game.start(), &names);
        for (ply, position) in game.positions().iter().enumerate() {
            let mut theirs = board.moves();
            theirs.sort_by(|(a, _), (b, _)| a.cmp(b));
            let mut ours: Vec<_> = position.legal_moves().iter().map(|mv| mv.uci(CastlingStyle::Chess960)).collect();
            ours.sort();
            assert!(ours.iter().eq(theirs.iter().map(|(name, _)| name)), "{rules}: {position}: {ours:?}");
            assert_eq!(
                (position.setup().pieces, position.halfmove_clock()),
                (board.pieces, board.clock),
                "{rules}: {position}"
            );
            let winner = position.final_outcome().map(|outcome| outcome.winner);
            assert_eq!(winner, theirs.is_empty().then(|| board.winner()), "{rules}: {position}");
            let Some(mv) = game.moves().get(ply) else { break };
            let index = ours.binary_search(&mv.uci(CastlingStyle::Chess960)).unwrap();
            board = theirs.swap_remove(index).1.handed_over();
        }
    }
}

#[test]
fn every_rule_set_agrees_with_the_plain_generator() {
    rule_sets().for_each(|rules| agrees_with_the_plain_generator(&rules, 8000));
}

#[test]
fn the_rule_sets_without_an_oracle_agree_on_a_hundred_thousand_positions() {
    for rules in ["nocastle10", "selfcapture"] {
        agrees_with_the_plain_generator(rules, 100_000);
    }
}

#[test]
fn the_shortcuts_of_a_search_agree_with_the_moves_played() {
    for rules in rule_sets() {
        for game in games_under(&rules, 6000) {
            for (ply, position) in game.positions().iter().enumerate() {
                let legal = position.legal_moves();
                let is_tactical =
                    |mv: &Move| mv.promotion().is_some() || !position.is_quiet(*mv) && !position.is_self_capture(*mv);
                let mut expected: Vec<_> = legal.iter().copied().filter(is_tactical).collect();
                let mut tactical = Vec::new();
                position.for_each_tactical_move(|mv| tactical.push(mv));
                tactical.sort();
                expected.sort();
                assert_eq!(tactical, expected, "{rules}: {position}");
                assert!(
                    legal.iter().all(|&mv| position.gives_check(mv) == position.after(mv).is_check()),
                    "{rules}: {position}"
                );

                let wins = |&mv: &Move| {
                    let outcome =
                        position.after(mv).final_outcome().filter(|outcome| outcome.winner == Some(position.turn()));
                    outcome.is_some_and(|outcome| {
                        matches!(outcome.termination, Termination::LastCheck | Termination::KingAtGoal)
                    })
                };
                assert_eq!(position.winning_move(), legal.iter().copied().find(wins), "{rules}: {position}");
                if let Some(earlier) =
                    ply.checked_sub(3).filter(|_| position.halfmove_clock() >= 3).map(|ply| game.positions()[ply])
                {
                    let returns = legal.iter().any(|&mv| position.after(mv).hash() == earlier.hash());
                    assert!(returns || !position.can_return_to(&earlier), "{rules}: {position}");
                }
            }
        }
    }
}

#[test]
fn positions_moves_and_games_come_back_from_their_notations() {
    for rules in rule_sets() {
        for game in games_under(&rules, 1500) {
            for position in game.positions() {
                let fen = position.shredder_fen();
                assert_eq!(Position::from_fen(&fen, game.rules()), Ok(*position), "{rules}");
                assert_eq!(Position::from_open_fen(&fen).unwrap().under(game.rules()), Ok(*position), "{rules}");
                assert_eq!(Epd::read(&format!("{fen} id 1;"), game.rules()).unwrap().position, *position, "{rules}");
                for mv in position.legal_moves() {
                    assert_eq!(position.parse_san(&position.san(mv)), Ok(mv), "{rules}: {position}");
                    assert_eq!(position.parse_uci(&mv.uci(CastlingStyle::Standard)), Ok(mv), "{rules}: {position}");
                }
            }
            let pgn = PgnWriter::new(&game).to_string();
            assert_eq!(PgnReader::new(pgn.as_bytes()).next().unwrap().unwrap().game, game, "{pgn}");
        }
    }
}

#[test]
fn names_are_read_in_any_order_and_spelling_and_contradictions_are_named() {
    let name = |text: &str| text.parse::<Rules>().map(String::from).map_err(|error| error.to_string());
    assert_eq!(name("3check + Torpedo").unwrap(), "torpedo+3check");
    assert_eq!([name("Three-check").unwrap(), name("standard").unwrap()], ["3check", "chess"]);
    for [first, second] in [
        ["nocastle", "nocastle10"],
        ["pawnonesquare", "torpedo"],
        ["3check", "racingkings"],
        ["racingkings", "pawnback"],
    ] {
        assert!(
            name(&format!("{first}+selfcapture+{second}")).unwrap_err().contains(&format!("`{first}` and `{second}`"))
        );
    }
    assert!(name("atomic").unwrap_err().contains("kingofthehill") && name("").is_err() && name("torpedo+").is_err());
}

#[test]
fn a_pgn_names_its_rules_as_lichess_does_and_one_that_names_none_takes_the_readers() {
    assert!(PgnWriter::new(&played("kingofthehill", "", "e4")).to_string().contains("[Variant \"King of the Hill\"]"));
    let text = "1. e4 *\n\n[Variant \"Standard\"]\n\n1. e4 *\n\n[Variant \"Racing Kings\"]\n\n1. Kh3 *\n\n[Variant \"Atomic\"]\n\n1. e4 *";
    let games = PgnReader::new(text.as_bytes()).under("torpedo".parse().unwrap());
    let rules: Vec<_> = games.map(|read| read.map(|read| read.game.rules().to_string()).unwrap_or_default()).collect();
    assert_eq!(rules, ["torpedo", "chess", "racingkings", ""]);
}

#[test]
fn checks_are_read_in_both_forms_and_tell_positions_apart() {
    let board = "4k3/8/8/8/8/8/8/R3K3 w - -";
    assert_eq!(position("3check", &format!("{board} 0 1 +2+0")).to_string(), format!("{board} 1+3 0 1"));
    assert_eq!(
        end(&played("3check", &format!("{board} 1+3"), "Ra8")),
        Some((Some(Color::White), Termination::LastCheck))
    );
    assert_ne!(position("3check", &format!("{board} 2+3")).hash(), position("3check", &format!("{board} 3+2")).hash());
    for (rules, counts) in
        [("chess", "3+3"), ("3check", "4+3"), ("3check", "0+0"), ("3check", "+9+0"), ("3check", "a+b")]
    {
        assert!(Position::from_fen(&format!("{board} {counts}"), rules.parse().unwrap()).is_err(), "{counts}");
    }
}

#[test]
fn black_draws_a_race_only_by_following_at_once() {
    assert_eq!(
        end(&played("racingkings", "8/K7/7k/8/8/8/8/8 w - -", "Ka8")),
        Some((Some(Color::White), Termination::KingAtGoal))
    );
    let ended = |moves| end(&played("racingkings", "8/K6k/8/8/8/8/8/8 w - -", moves));
    assert_eq!(ended("Ka8"), None);
    assert_eq!(ended("Ka8 Kh8"), Some((None, Termination::KingAtGoal)));
    assert_eq!(ended("Ka8 Kh6"), Some((Some(Color::White), Termination::KingAtGoal)));
}

#[test]
fn castling_waits_for_the_eleventh_move_and_until_then_no_position_repeats() {
    let can_castle =
        |number| position("nocastle10", &format!("4k3/8/8/8/8/8/8/4K2R w K - 0 {number}")).parse_san("O-O").is_ok();
    assert!(!can_castle(10) && can_castle(11));
    let shuffled = |times| end(&played("nocastle10", "", &"Nf3 Nf6 Ng1 Ng8 ".repeat(times)));
    assert_eq!([shuffled(6), shuffled(7)], [None, Some((None, Termination::ThreefoldRepetition))]);
}

#[test]
fn pawns_that_come_back_repeat_a_position() {
    for (rules, moves) in [("pawnback", "e3 e6 Pe2 Pe7 "), ("pawnsideways", "Pb2 Pb7 Pa2 Pa7 ")] {
        let game = played(rules, "4k3/p3p3/8/8/8/8/P3P3/4K3 w - -", &moves.repeat(2));
        assert_eq!(end(&game), Some((None, Termination::ThreefoldRepetition)), "{rules}");
    }
}

#[test]
fn what_material_can_win_follows_the_rules() {
    let can_win =
        |rules, pieces| position(rules, &format!("k7/8/8/8/8/8/{pieces}/7K w - -")).has_winning_material(Color::White);
    assert!(!can_win("chess", "N7") && can_win("3check", "N7") && can_win("stalematewin", "N7"));
    assert!(!can_win("3check", "8") && !can_win("stalematewin", "8") && can_win("kingofthehill", "8"));
    assert!(can_win("stalematewin", "p7") && can_win("chess", "Np6") && !can_win("selfcapture", "Np6"));
    assert_eq!(
        end(&played("stalematewin", "k7/2K5/8/8/8/8/8/6B1 b - -", "")),
        Some((Some(Color::White), Termination::Stalemate))
    );
}

#[test]
fn a_king_beside_its_rook_may_castle_or_capture_it() {
    let position = position("selfcapture", "4k3/8/8/8/8/8/8/5KR1 w G -");
    assert_eq!(["f1g1", "f1g1k"].map(|uci| position.san(position.parse_uci(uci).unwrap())), ["O-O", "Kxg1"]);
}
