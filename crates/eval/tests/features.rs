//! A user's features, against the same sets worked out square by square.

#[path = "../../../tests/support/games.rs"]
mod games;

use lojfer_eval::sparse::{FEATURE_INPUTS, Features, InputSet, SparseEncoder};
use lojfer_rules::{Color, Position, Role, Square, attacks};

/// The active inputs of the one feature, for the mover and for the opponent.
fn active(text: &str, set: InputSet, position: &Position) -> [Vec<usize>; 2] {
    let encoder = SparseEncoder { set, features: text.parse().unwrap() };
    let mut inputs = Vec::new();
    encoder.push_inputs(position, &mut Default::default(), &mut inputs);
    let own = inputs.into_iter().filter_map(|input| usize::from(input).checked_sub(set.rows()));
    [0, 1].map(|side| own.clone().filter(|input| input / FEATURE_INPUTS == side).map(|input| input % 64).collect())
}

fn is_isolated(position: &Position, side: Color, square: Square) -> bool {
    let pawns = position.pieces(side, Role::Pawn);
    pawns.contains(square) && pawns.into_iter().all(|other| other.file().abs_diff(square.file()) != 1)
}

fn is_blocked(position: &Position, side: Color, square: Square) -> bool {
    let ahead = || Square::at(square.file(), if side == Color::White { square.rank() + 1 } else { square.rank() - 1 });
    position.pieces(side, Role::Pawn).contains(square) && position.occupied().contains(ahead())
}

fn is_hanging(position: &Position, side: Color, square: Square) -> bool {
    let is_theirs = position.by_color(!side).contains(square);
    is_theirs && position.is_attacked(square, side) && !position.is_attacked(square, !side)
}

fn gives_check(position: &Position, side: Color, square: Square) -> bool {
    let occupied = position.occupied();
    let reach = attacks::rook(square, occupied) | attacks::bishop(square, occupied) | attacks::knight(square);
    reach.contains(position.king(!side))
}

#[test]
fn each_side_sees_the_squares_of_a_plain_reckoning() {
    type Test = fn(&Position, Color, Square) -> bool;
    let cases: [(&str, Test); 5] = [
        ("f = us.pawns.fill(0, 1).fill(0, -1)\n us.pawns & ~(f.shift(-1, 0) | f.shift(1, 0))", is_isolated),
        ("us.pawns & (us.pieces | them.pieces) >> 8", is_blocked),
        ("(us.pawns << 8 & (us.pieces ^ them.pieces)).shift(0, -1) & 0xffffffffffffffff", is_blocked),
        ("them.pieces & us.attacks & ~them.attacks", is_hanging),
        ("k = them.king; k.rook_attacks() | k.bishop_attacks() | k.knight_attacks() | k.king_attacks()", gives_check),
    ];
    for position in games::random_games(3).flat_map(|game| game.positions().to_vec()) {
        let mirror = if position.king(position.turn()).file() > 3 { 7 } else { 0 };
        for (text, test) in cases {
            let expected = [position.turn(), !position.turn()].map(|side| {
                let flip = mirror ^ if side == Color::White { 0 } else { 56 };
                (0..64).filter(|seen| test(&position, side, Square::new((seen ^ flip) as u8))).collect::<Vec<_>>()
            });
            for set in [InputSet::Pieces, InputSet::Structure] {
                assert_eq!(active(text, set, &position), expected, "{text} in {position}");
            }
        }
    }
}

#[test]
fn a_count_has_one_input_and_stops_at_its_limit() {
    let position = "4k3/pp6/8/8/8/8/PPPPP3/4K3 b - -".parse().unwrap();
    assert_eq!(active("us.pawns.count(3)", InputSet::Threats, &position), [[2], [3]]);
}

#[test]
fn faults_are_named_and_nothing_overflows() {
    let long = (0..300).map(|number| number.to_string()).collect::<Vec<_>>().join("|");
    for (text, expected) in [
        ("us.pawn", "expected one of pawns, knights"),
        ("isolated", "a name that has been assigned at `isolated`"),
        ("us.pawns.shift(8, 0)", "a number from -7 to 7"),
        ("us.pawns << 64", "a number from 0 to 63"),
        ("us.pawns.count(0)", "a number from 1 to 63"),
        ("us.pawns + 1", "expected an operator at `+ 1`"),
        ("(us.pawns", "expected `)` at the end"),
        ("a = us.pawns", "it has 0 features"),
        ("é", "at `é`"),
        (&"us.king;".repeat(17), "it has 17 features"),
        (&"(".repeat(100_000), "more than 64 deep"),
        (&long, "more than 256 operations"),
    ] {
        let message = text.parse::<Features>().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
