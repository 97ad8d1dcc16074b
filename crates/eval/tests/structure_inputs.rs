//! The inputs that `structure` adds. Stored networks depend on them, so they are worked out here by hand.

use lojfer_eval::sparse::{InputSet, MAX_ACTIVE, STRUCTURE_FIELDS, View};
use lojfer_rules::Position;

const FIRST_STRUCTURE: usize = 4552;

/// The fields of each added input, in their order.
fn fields(fen: &str) -> Vec<Vec<usize>> {
    let position: Position = fen.parse().unwrap();
    let inputs = |set| View::new(&position, set).inputs(&mut [0; MAX_ACTIVE]).to_vec();
    let (older, added): (Vec<_>, Vec<_>) =
        inputs(InputSet::Structure).into_iter().partition(|&input| usize::from(input) < FIRST_STRUCTURE);
    assert_eq!(older, inputs(InputSet::Threats));
    let decode = |input: u16| {
        let mut index = usize::from(input) - FIRST_STRUCTURE;
        for sizes in STRUCTURE_FIELDS {
            let count: usize = sizes.iter().product();
            if index < count {
                let field = |at: usize| index / sizes[at + 1..].iter().product::<usize>() % sizes[at];
                return (0..sizes.len()).map(field).collect();
            }
            index -= count;
        }
        panic!("{input} is in no group");
    };
    added.into_iter().map(decode).collect()
}

#[test]
fn the_groups_have_their_released_sizes() {
    let sizes = STRUCTURE_FIELDS.map(|sizes| sizes.iter().product::<usize>());
    assert_eq!(sizes, [54, 54, 81, 375, 64, 196, 256, 256, 64, 64, 128, 128]);
    assert_eq!(InputSet::Structure.rows(), 6272);
}

#[test]
fn material_files_shelters_and_kinds_of_pawn_are_counted() {
    let found = fields("6k1/5p2/6p1/7p/8/2P5/P1P2PPP/2B3K1 w - -");
    // The king is on g1, so files are mirrored, and the bishop changes its colour.
    assert_eq!(found[..5], [&[0, 0, 1, 0][..], &[0; 4], &[6, 3], &[1, 2, 3, 4], &[8, 1]]);
    assert_eq!(found[5..13], [[0, 7 + 3], [1, 7 + 2], [2, 7 + 1], [3, 0], [3, 0], [2, 7], [1, 0], [0, 7]]);
    assert_eq!(found[13..17], [&[0; 4][..], &[0, 2, 1, 0], &[3, 1, 1], &[0, 0, 1]]);

    let stormed = fields("7k/8/8/2p5/pp6/8/1P6/K7 w - -");
    assert_eq!(stormed[13..15], [[2, 3, 0, 3], [0, 3, 3, 3]]);
}

#[test]
fn a_count_beyond_its_field_takes_the_last_value() {
    let found = fields("k7/8/8/8/8/8/1QQRRR2/1NNN3K w - -");
    assert_eq!(found[..4], [&[1, 2, 0, 2][..], &[0; 4], &[0, 0], &[2, 4, 4, 2]]);
}

#[test]
fn each_motif_is_seen_for_its_side_whoever_moves() {
    for (board, expected) in [
        ("4k3/8/8/3n4/8/8/4P3/4K3", [1, 1, 0, 0, 0, 0, 0]),
        ("r3k3/8/8/3N4/8/8/8/4K3", [1, 0, 1, 0, 0, 0, 0]),
        ("4k3/4q3/8/8/8/2N5/8/K7", [0, 0, 0, 1, 0, 0, 0]),
        ("3qk3/8/8/3p4/8/8/8/K2R4", [0, 0, 0, 0, 1, 0, 0]),
        ("4k3/8/8/8/4B3/8/8/K3R3", [0, 0, 0, 0, 0, 1, 0]),
        ("4k3/4n3/8/8/8/8/8/K3R3", [0, 0, 0, 0, 0, 0, 1]),
        // Two pieces stand between the rook and the king.
        ("r3k3/4n3/8/3Np3/8/8/8/4R2K", [1, 0, 1, 0, 0, 0, 0]),
        // The bishop guards the fork's square.
        ("rb2k3/8/8/3N4/8/8/8/4K3", [1, 0, 0, 0, 0, 0, 0]),
    ] {
        assert_eq!(fields(&format!("{board} w - -"))[17], expected, "{board}");
        assert_eq!(fields(&format!("{board} b - -"))[18], expected, "{board}");
    }
}
