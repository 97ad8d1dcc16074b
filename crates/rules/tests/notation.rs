//! Reading and writing SAN, EPD and PGN.

use lojfer_rules::{Epd, Game, MoveError, PgnWriter, Position};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[test]
fn san_disambiguates_by_file_then_rank_then_both() {
    let position: Position = "7k/8/8/8/Q1Q5/8/Q7/6K1 w - -".parse().unwrap();
    let san = |uci| position.san(position.parse_uci(uci).unwrap());
    assert_eq!([san("c4b3"), san("a2b3"), san("a4b3")], ["Qcb3", "Q2b3", "Qa4b3"]);
    assert!(matches!(position.parse_san("Qab3"), Err(MoveError::Ambiguous { .. })));
}

#[test]
fn san_is_read_with_the_usual_liberties() {
    let position: Position = "3k4/P7/8/8/8/8/8/4K2R w K -".parse().unwrap();
    for (written, meant) in [("0-0", "O-O"), ("a8Q", "a8=Q+"), ("a7a8n", "a8=N"), ("Rh1-h3+!?", "Rh3"), ("e1g1", "O-O")]
    {
        assert_eq!(position.san(position.parse_san(written).unwrap()), meant);
    }
}

#[test]
fn epd_operations_keep_quoted_semicolons() {
    let epd: Epd = "k7/8/8/8/8/8/8/K6R w - -;bm Rh8 + Rh7; id \"a; b\"; hmvc 7".parse().unwrap();
    assert_eq!(epd.moves("bm").unwrap().len(), 2);
    assert_eq!((epd.get("id"), epd.position.halfmove_clock()), (Some("a; b"), 7));
}

#[test]
fn text_stays_inside_pgn_tags_and_comments() {
    let mut game = Game::new("k7/8/8/8/8/8/8/RK6 b A - 0 9".parse().unwrap());
    game.play(game.position().parse_san("Kb8").unwrap());
    let pgn = PgnWriter::new(&game).tag("White", "a\"]\n[b \\").comments(["} 1-0 {\n".to_owned()]).to_string();
    assert!(pgn.contains("[White \"a\\\"] [b \\\\\"]\n"), "{pgn}");
    assert!(pgn.contains("[Variant \"Chess960\"]\n[SetUp \"1\"]\n[FEN \"k7/8/8/8/8/8/8/RK6 b Q - 0 9\"]\n"), "{pgn}");
    assert!(pgn.ends_with("\n\n9... Kb8 {) 1-0 ( } *\n\n"), "{pgn}");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 3000, ..Config::default() })]

    #[test]
    fn a_damaged_fen_is_refused_or_round_trips(at in 0..66_usize, noise in "[0-9a-hkqrnpKQRBNP/ wé-]{0,3}") {
        let mut fen = "r3k2r/p1pp1pb1/bn2pnp1/3PN3/Pp2P3/2N2Q1p/1PPBBPPP/R3K2R b KQkq a3 0 1".to_owned();
        fen.replace_range(at..at + 1, &noise);
        if let Ok(position) = fen.parse::<Position>() {
            prop_assert_eq!(position.to_string().parse(), Ok(position));
            prop_assert_eq!(position.perft(2), position.color_mirror().perft(2));
        }
    }

    #[test]
    fn any_text_is_refused_or_names_a_legal_move(text in "[a-h1-8NBRQKxO=+é-]{0,6}") {
        let position = Position::default();
        for mv in [position.parse_san(&text), position.parse_uci(&text)].into_iter().flatten() {
            prop_assert!(position.is_legal(mv));
        }
    }
}
