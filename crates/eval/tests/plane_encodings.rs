//! The plane encoders' symmetries, sizes and history.

#[path = "../../../tests/support/games.rs"]
mod games;

use std::collections::BTreeSet;

use lojfer_eval::Frame;
use lojfer_eval::planes::{AlphaZero, Compact, Encoder, MOVE_OUTPUTS, MoveOutput, Packed};
use lojfer_rules::{Bitboard, Game, Position, Role};

fn encoded(encoder: &dyn Encoder, line: &[Position]) -> Packed {
    let frames: Vec<_> = Frame::of(line, encoder.history()).collect();
    let mut packed = Packed::default();
    packed.push(encoder, &frames, &frames[0].position.legal_moves());
    packed.moves.sort_unstable();
    packed
}

#[test]
fn a_game_and_its_colour_mirror_are_encoded_alike_but_for_the_colour() {
    for game in games::random_games(12) {
        let mirror: Vec<_> = game.positions().iter().map(Position::color_mirror).collect();
        for end in 1..=mirror.len() {
            assert_eq!(encoded(&Compact, &game.positions()[..end]), encoded(&Compact, &mirror[..end]));
            let mut ours = encoded(&AlphaZero, &game.positions()[..end]);
            let theirs = encoded(&AlphaZero, &mirror[..end]);
            ours.constants[0] = 1.0 - ours.constants[0];
            assert_eq!(ours, theirs);
        }
    }
}

#[test]
fn every_move_and_reply_has_its_own_output_which_names_its_squares() {
    for game in games::random_games(90) {
        let encoders = [&Compact as &dyn Encoder, &AlphaZero].into_iter().cycle();
        for (encoder, pair) in encoders.zip(game.positions().windows(2)) {
            let view = encoder.orientation(&pair[0]);
            for moves in [pair[0].legal_moves(), pair[1].legal_moves()] {
                assert_eq!(moves.iter().map(|&mv| view.output(mv)).collect::<BTreeSet<_>>().len(), moves.len());
                for mv in moves {
                    let [from, to] =
                        [mv.from(), mv.to()].map(|square| view.plane(Bitboard::from(square)).ilog2() as usize);
                    let under_promotion =
                        mv.promotion().filter(|&role| role != Role::Queen).map_or(0, |role| role as usize);
                    assert_eq!(MoveOutput::of(view.output(mv).into()), Some(MoveOutput { from, to, under_promotion }));
                }
            }
        }
    }
}

#[test]
fn the_sizes_are_the_documented_ones() {
    for (encoder, planes) in [(&Compact as &dyn Encoder, 32), (&AlphaZero, 119)] {
        let packed = encoded(encoder, &[Position::default()]);
        assert_eq!((packed.bits.len(), packed.constants.len()), encoder.planes());
        assert_eq!((packed.bits.len() + packed.constants.len(), MOVE_OUTPUTS), (planes, 4672));
    }
}

#[test]
fn history_shows_repetitions_and_a_bare_position_stands_in_for_its_own_past() {
    let mut game = Game::default();
    for san in "Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8".split(' ') {
        game.play(game.position().parse_san(san).unwrap());
    }
    let repetitions: Vec<_> = Frame::of(game.positions(), 7).map(|frame| frame.repetitions).collect();
    assert_eq!(repetitions, [2, 1, 1, 1, 1, 0, 0, 0]);
    assert_eq!(encoded(&AlphaZero, game.positions()).bits[12..14], [u64::MAX; 2]);
    let bare = encoded(&AlphaZero, &game.positions()[3..4]).bits;
    assert!(bare.chunks(14).all(|frame| frame == &bare[..14]) && bare[0] != 0);
}
