//! The sparse encoder's symmetries and ranges.

#[path = "../../../tests/support/games.rs"]
mod games;

use std::collections::BTreeSet;

use lojfer_eval::sparse::{InputSet, Inputs, MAX_ACTIVE, MOVE_KINDS, MOVE_ROWS, MoveFeatures, View};
use lojfer_rules::Position;

// Stored networks depend on these numbers, so they are written out and not taken from the encoder.
const FIRST_SUMMARY: u16 = 3072;
const FIRST_RACE: u16 = 3496;
const FIRST_THREAT: u16 = 3816;

#[derive(Debug, PartialEq)]
struct Encoded {
    inputs: BTreeSet<u16>,
    moves: BTreeSet<MoveFeatures>,
}

fn encoding(position: &Position, set: InputSet) -> Encoded {
    let view = View::new(position, set);
    Encoded {
        inputs: view.inputs(&mut [0; MAX_ACTIVE]).iter().copied().collect(),
        moves: position.legal_moves().iter().map(|&mv| view.moves().features(mv)).collect(),
    }
}

#[test]
fn every_piece_and_legal_move_has_its_own_index_which_the_colour_mirror_shares() {
    for game in games::random_games(150) {
        for position in game.positions() {
            let encoded = encoding(position, InputSet::Structure);
            assert_eq!(encoded, encoding(&position.color_mirror(), InputSet::Structure), "{position}");
            let Encoded { inputs, moves } = encoded;
            assert_eq!(inputs.range(..FIRST_SUMMARY).count(), position.occupied().len());
            assert_eq!(moves.len(), position.legal_moves().len());
            assert!(inputs.iter().all(|&input| usize::from(input) < InputSet::Structure.rows()));
            assert!(moves.iter().all(|mv| mv.arrival < mv.departure && usize::from(mv.departure) < MOVE_ROWS));
            assert!(moves.iter().all(|mv| usize::from(mv.kind) < MOVE_KINDS));
        }
    }
}

/// Stored networks depend on these numbers, which are worked out here by hand.
#[test]
fn indices_are_the_documented_ones() {
    let position: Position = "k7/8/1p6/8/8/8/8/1R4K1 w - -".parse().unwrap();
    // The king is on g1, so files are mirrored: Rg1, Kb1 (defended), the pawn on g6 (attacked) and the king on h8.
    let inputs = [(3 * 64 + 6) * 4, (5 * 64 + 1) * 4 + 2, (6 * 64 + 46) * 4 + 1, (11 * 64 + 63) * 4];
    // The rook has 10 squares and a safe check, and the opponent's pawn is passed.
    let own = [0, 16, 32 + 6, 48, 64, 100 + 4, 116];
    let theirs = [0, 16, 32, 48, 64, 100, 116, 148 + 46];
    let own = own.map(|input| FIRST_SUMMARY + input);
    let theirs = theirs.map(|input| FIRST_SUMMARY + 212 + input);
    let summaries = own.into_iter().chain(theirs);
    // That pawn is on its third rank, its king is two steps nearer to the square ahead, and the rook attacks that.
    let race = FIRST_RACE + 160 + (3 + 2) * 4 + 2;
    assert_eq!(
        encoding(&position, InputSet::Races).inputs,
        inputs.into_iter().chain(summaries).chain([race]).collect()
    );
    let check = position.parse_san("Ra1+").unwrap();
    let features = MoveFeatures { arrival: (3 * 64 + 7) * 2, departure: 768 + (3 * 64 + 6) * 2, kind: 3 * 480 + 2 };
    assert_eq!(View::new(&position, InputSet::Summaries).moves().features(check), features);
}

#[test]
fn a_smaller_set_of_inputs_leaves_out_what_it_says() {
    let position: Position = "4k3/8/8/3q4/4P3/8/8/4K3 w - -".parse().unwrap();
    let inputs = |set| View::new(&position, set).inputs(&mut [0; MAX_ACTIVE]).to_vec();
    let [pieces, attacks, all] = [InputSet::Pieces, InputSet::Attacks, InputSet::Summaries].map(inputs);
    assert!(attacks == all[..4] && all.len() > 4 && pieces != attacks);
    assert!(pieces.iter().copied().eq(attacks.iter().map(|input| input & !3)));
}

#[test]
fn a_race_knows_who_moves_first_and_a_board_full_of_passed_pawns_has_none() {
    let races = |fen: &str| {
        let inputs = encoding(&fen.parse().unwrap(), InputSet::Races).inputs;
        inputs.range(FIRST_RACE..).map(|input| (input - FIRST_RACE) % 160).collect()
    };
    let [uncaught, caught]: [Vec<u16>; 2] = ["w", "b"].map(|turn| races(&format!("8/8/8/P3k3/8/8/8/7K {turn} - -")));
    assert_eq!(uncaught, [(2 * 8 + 7) * 4]);
    assert_eq!(caught, [2 * 8 * 4]);
    assert!(races("k6K/PPPPPPPP/PPPPPPPP/PPPPPPPP/pppppppp/pppppppp/pppppppp/8 b - -").is_empty());
}

/// The inputs that `threats` adds to `races`, counted from the first of them.
fn threat_inputs(fen: &str) -> Vec<u16> {
    let position: Position = fen.parse().unwrap();
    let mut older = encoding(&position, InputSet::Threats).inputs;
    let added = older.split_off(&FIRST_THREAT);
    assert_eq!(older, encoding(&position, InputSet::Races).inputs);
    added.iter().map(|input| input - FIRST_THREAT).collect()
}

#[test]
fn threats_name_the_lightest_attacker_the_defence_and_the_kings_flights() {
    // White's king has three flights, and Black's has two. Neither can be checked.
    let kings = [3 * 16, 352 + 2 * 16];
    // The knight is attacked by the rook and the bishop, and defended by a pawn.
    let knight = 352 + 64 + ((6 + 2) * 2 + 1) * 4 + 3;
    let no_rights_and_a_fresh_clock = [704, 704 + 16];
    let expected = [kings[0], kings[1], knight, no_rights_and_a_fresh_clock[0], no_rights_and_a_fresh_clock[1]];
    assert_eq!(threat_inputs("k7/p7/1n6/8/8/4B3/8/1R5K w - - 0 1"), expected);
}

#[test]
fn castling_rights_en_passant_and_the_clock_are_seen() {
    let state = |rest: &str| {
        let inputs = threat_inputs(&format!("r3k2r/8/8/3pP3/8/8/8/R3K2R w {rest} 30"));
        inputs.into_iter().filter_map(|input| input.checked_sub(704)).collect::<Vec<_>>()
    };
    // The king is on e1, so files are mirrored and the king's side comes first.
    assert_eq!(state("K - 7"), [1, 16]);
    assert_eq!(state("Qk - 8"), [2 + 4, 17]);
    assert_eq!(state("q - 140"), [8, 28]);
    assert_eq!(state("- d6 0"), [0, 31]);
}

#[test]
fn a_board_with_more_inputs_than_places_is_encoded_alike_in_both_ways() {
    let position: Position = "k6K/PPPPPPPP/PPPPPPPP/PPPPPPPP/pppppppp/pppppppp/pppppppp/8 b - -".parse().unwrap();
    for (set, count) in [(InputSet::Threats, 50 + 64), (InputSet::Structure, 50 + 67)] {
        let view = View::new(&position, set);
        let mut listed = view.inputs(&mut [0; MAX_ACTIVE]).to_vec();
        let mut inputs = Inputs::NONE;
        view.place_inputs(&mut inputs);
        let mut placed = inputs.places().concat();
        placed.retain(|&input| input != Inputs::EMPTY_PLACE);
        listed.sort_unstable();
        placed.sort_unstable();
        assert_eq!(listed.len(), count);
        assert_eq!(listed, placed);
    }
}

#[test]
fn checks_are_told_apart_by_their_safety() {
    let blacks_king = |fen| threat_inputs(fen)[1] - 352;
    // Rb8+ loses the rook, and Ra1+ is safe. The rook also takes b7 and b8 from the king, which leaves a7.
    assert_eq!(blacks_king("k7/8/8/8/8/8/7K/1R6 w - - 0 1"), 16 + 4 + 1);
}

/// Stored networks depend on every number. The first five checksums are those that Lojfer 0.1's encoder gives.
#[test]
fn the_encodings_of_random_games_are_the_released_ones() {
    let checksum = |set| {
        let mut hasher = crc32fast::Hasher::new();
        for game in games::random_games(60) {
            for position in game.positions() {
                let Encoded { inputs, moves } = encoding(position, set);
                let numbers = inputs.into_iter().chain(moves.iter().flat_map(|mv| [mv.arrival, mv.departure, mv.kind]));
                hasher.update(&numbers.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
            }
        }
        hasher.finalize()
    };
    let sets = [InputSet::Pieces, InputSet::Attacks, InputSet::Summaries, InputSet::Races, InputSet::Threats];
    assert_eq!(sets.map(checksum), [1238949624, 3098274432, 2555630270, 3005666664, 1938207866]);
    assert_eq!(checksum(InputSet::Structure), 1732314296);
}
