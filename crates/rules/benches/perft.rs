//! Perft on one thread with no hash table, beside cozy-chess. Both count the last ply in bulk.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use lojfer_rules::Position;

const CASES: [(&str, &str, u32); 2] = [
    ("start", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1", 6),
    ("kiwipete", "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1", 5),
];

fn cozy_perft(board: &cozy_chess::Board, depth: u32) -> u64 {
    let mut count = 0;
    if depth == 1 {
        board.generate_moves(|moves| {
            count += moves.len() as u64;
            false
        });
    } else {
        board.generate_moves(|moves| {
            for mv in moves {
                let mut next = board.clone();
                next.play_unchecked(mv);
                count += cozy_perft(&next, depth - 1);
            }
            false
        });
    }
    count
}

fn perft(criterion: &mut Criterion) {
    for (name, fen, depth) in CASES {
        let ours: Position = fen.parse().unwrap();
        let theirs: cozy_chess::Board = fen.parse().unwrap();
        let leaves = ours.perft(depth);
        assert_eq!(leaves, cozy_perft(&theirs, depth));
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(leaves)).sample_size(10);
        group.bench_function("lojfer", |bencher| bencher.iter(|| std::hint::black_box(&ours).perft(depth)));
        group.bench_function("cozy-chess", |bencher| bencher.iter(|| cozy_perft(std::hint::black_box(&theirs), depth)));
    }
}

criterion_group!(benches, perft);
criterion_main!(benches);
