//! Alpha-beta search.

use super::*;

fn alpha_beta() -> Search {
    search_with(Purpose::Match, json!({ "search": "alphabeta" }))
}

/// A search with these keys that has gone to `depth`.
fn deepened(mut keys: Value, game: &Game, depth: u32, evaluator: &mut impl Evaluator) -> Search {
    keys["search"] = "alphabeta".into();
    let mut search = search_with(Purpose::Match, keys);
    run(&mut search, game, &to_depth(depth), evaluator);
    search
}

fn to_depth(depth: u32) -> Task {
    Task { depth: Some(depth), ..Task::default() }
}

#[test]
fn without_pruning_it_finds_exactly_the_mates_that_brute_force_does() {
    let keys = json!({ "search": "alphabeta", "late_move_reductions": false, "late_move_pruning": false,
        "reverse_futility_pruning": false, "futility_pruning": false, "null_move_pruning": false, "razoring": false,
        "see_pruning": false });
    let mut search = search_with(Purpose::Match, keys);
    let mut mates = 0;
    for game in games::random_games(30) {
        let sample = game.positions().iter().step_by(9);
        for position in sample.filter(|position| position.has_legal_move() && position.halfmove_clock() < 90) {
            run(&mut search, &Game::new(*position), &to_depth(3), &mut Material);
            let found = search.conclude().unwrap().mate.filter(|moves| (1..=2).contains(moves));
            assert_eq!(found, (1..=2).find(|&moves| mates_within(position, moves)), "{position}");
            mates += usize::from(found == Some(2));
        }
    }
    assert!(mates > 5, "{mates}");
}

#[test]
fn every_mate_that_it_reports_is_forced_and_every_line_is_legal() {
    let mut search = alpha_beta();
    let mut mates = 0;
    for game in games::random_games(30) {
        for position in game.positions().iter().step_by(7).filter(|position| position.has_legal_move()) {
            best_move(&mut search, &Game::new(*position), 1500, &mut Material);
            let line = search.lines().remove(0);
            assert!(after_legal_moves(*position, &line.moves).is_some());
            if let Some(moves @ 1..=3) = line.mate {
                assert!(mates_within(position, moves), "{position}");
                mates += 1;
            }
        }
    }
    assert!(mates > 10, "{mates}");
}

#[test]
fn quiescence_sees_the_recapture() {
    let game = game("4k3/2p5/3p4/8/8/8/8/3QK3 w - -", "");
    let mut search = deepened(json!({}), &game, 1, &mut Material);
    assert_ne!(game.position().san(search.conclude().unwrap().best), "Qxd6");
    assert_eq!(search.depth(), 1);
}

#[test]
fn the_losing_side_takes_a_third_occurrence_but_not_a_second() {
    let fen = "k7/p7/P7/8/8/p1p5/P1P5/7K w - -";
    for (moves, is_draw) in [("Kg1 Kb8 Kh1", false), ("Kg1 Kb8 Kh1 Ka8 Kg1 Kb8 Kh1", true)] {
        let mut search =
            deepened(json!({}), &game(fen, moves), 2, &mut fixed(Wdl::from_score(0.9, 0.0), Needs::INLINE));
        assert_eq!(search.conclude().unwrap().value.score() == 0.5, is_draw);
    }
}

#[test]
fn the_table_and_the_reductions_save_evaluations() {
    let game = game("", "e4 e5 Nf3 Nc6 Bb5 a6");
    let cost = |mut keys: Value| {
        // Without a table there is no singular move and every node is reduced, so the depths would not be alike.
        keys["singular_extensions"] = false.into();
        keys["internal_iterative_reduction"] = false.into();
        deepened(keys, &game, 7, &mut Material).counts().evaluations
    };
    let usual = cost(json!({}));
    assert!(usual < cost(json!({ "transpositions": false })) && usual < cost(json!({ "late_move_reductions": false })));
    assert!(usual < cost(json!({ "policy_reduction": 0 })));
}

#[test]
fn a_helper_fills_the_same_table() {
    let game = game("", "d4 d5 c4");
    let cost = |search: &mut Search, depth| {
        run(search, &game, &to_depth(depth), &mut Material);
        search.counts().evaluations
    };
    let helpers_cost_after = |depth| {
        let mut search = alpha_beta();
        let mut helper = search.helper(1).unwrap();
        cost(&mut search, depth);
        cost(&mut helper, 8)
    };
    let [after_shallow, after_deep] = [1, 11].map(helpers_cost_after);
    assert!(2 * after_deep < after_shallow, "{after_shallow} {after_deep}");
    assert!(search_with(Purpose::Match, json!({})).helper(1).is_none());
}

#[test]
fn extra_lines_get_their_own_scores_and_a_blocked_position_ends_the_search() {
    let mut search = alpha_beta();
    let task = Task { extra_lines: 2, ..to_depth(4) };
    run(&mut search, &game("4k3/8/8/2r1q3/3P4/8/8/K7 w - -", ""), &task, &mut Material);
    let scores: Vec<_> = search.lines().iter().map(|line| line.value.score()).take(3).collect();
    assert!(scores[0] > scores[1] && scores[1] >= scores[2], "{scores:?}");

    best_move(&mut search, &game("k7/8/8/p1p1p1p1/P1P1P1P1/8/8/K7 w - -", ""), 100_000, &mut Uniform);
    assert!(search.counts().evaluations < 100_000);
}

/// The nodes of a few searches that are deep enough for every technique to apply.
fn nodes_with(mut keys: Value) -> Vec<u64> {
    keys["singular_depth"] = 4.into();
    let nodes = |moves| deepened(keys.clone(), &game("", moves), 10, &mut Material).counts().simulations;
    ["e4 e5 Nf3 Nc6 Bc4 Nf6 Ng5 d5 exd5 Nxd5", "e4 d5 exd5 Qxd5 Nc3 Qa5 d4 e5 Qh5"].map(nodes).to_vec()
}

#[test]
fn every_switch_changes_the_search() {
    let usual = nodes_with(json!({}));
    let defaults = lojfer_search::keys::of(&lojfer_search::strategy::AlphaBetaSettings::default());
    let switches: Vec<_> = defaults.iter().filter_map(|(key, value)| Some((key, value.as_bool()?))).collect();
    assert!(switches.len() > 10);
    for (key, is_on) in switches {
        assert_ne!(nodes_with(json!({ key: !is_on })), usual, "{key}");
    }
}

#[test]
fn in_self_play_each_seed_has_its_own_game() {
    let opening = |purpose, seed| {
        let mut search = search_with(purpose, json!({ "search": "alphabeta" }));
        let mut game = Game::default();
        search.reset(seed);
        for _ in 0..8 {
            let mv = best_move(&mut search, &game, 60, &mut Material);
            game.play(mv);
        }
        game.moves().to_vec()
    };
    let games = |purpose| (0..10).map(|seed| format!("{:?}", opening(purpose, seed))).collect::<BTreeSet<_>>().len();
    assert_eq!([games(Purpose::SelfPlay), games(Purpose::Match)], [10, 1]);
    assert_eq!(opening(Purpose::SelfPlay, 3), opening(Purpose::SelfPlay, 3));
}

#[test]
fn a_search_that_is_stopped_or_fails_midway_does_no_harm_to_the_next() {
    struct FailingAfter(usize);
    impl Evaluator for FailingAfter {
        fn evaluate(&mut self, _: &mut Batch) -> Result<(), EvalError> {
            self.0 = self.0.checked_sub(1).ok_or(EvalError("out of memory".to_owned()))?;
            Ok(())
        }
    }
    let game = game("", "d4 Nf6 c4 e6");
    let mut fresh = alpha_beta();
    best_move(&mut fresh, &game, 3000, &mut Material);

    let mut used = alpha_beta();
    used.begin(&game, &Task::default());
    used.think(&mut Material, &mut Batch::new(Needs::INLINE), |search| search.depth() > 4).unwrap();
    assert!(used.is_finished() && used.depth() > 4 && used.conclude().is_some());
    used.begin(&game, &Task::default());
    assert_eq!(used.run(&mut FailingAfter(500)).unwrap_err().0, "out of memory");
    used.reset(0);
    best_move(&mut used, &game, 3000, &mut Material);
    assert_eq!((used.lines(), used.counts()), (fresh.lines(), fresh.counts()));
}

#[test]
fn the_deepest_search_fits_a_small_stack() {
    let search = || {
        let mut search = alpha_beta();
        let task = Task { exhaustive: true, ..Task::nodes(300_000) };
        run(&mut search, &game("8/k7/3p4/p2P1p2/P2P1P2/8/8/K7 w - -", ""), &task, &mut Uniform);
        search.counts().max_depth
    };
    let plies = std::thread::Builder::new().stack_size(256 << 10).spawn(search).unwrap().join().unwrap();
    assert!(plies >= 32, "{plies}");
}

#[test]
fn an_evaluator_that_answers_whole_batches_gets_the_same_search() {
    let [inline, batched] = [Needs::INLINE, Needs::batched(8, 2)].map(|needs| {
        let search = deepened(json!({}), &game("", "e4 c5"), 6, &mut fixed(Wdl::from_score(0.6, 0.2), needs));
        search.lines().remove(0).moves
    });
    assert!(inline.len() >= 4 && inline == batched);
}
