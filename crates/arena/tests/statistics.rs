//! Seeded simulations of the SPRT and of the pool's ratings.

use lojfer_arena::stats::{EloModel, Pairing, Pairs, Sprt, Verdict, fit_ratings};
use lojfer_search::strategy::Random;
use rand::{Rng, SeedableRng};

/// Adds a pair between players `elo` apart, who draw 40% of their games.
fn play_pair(pairs: &mut Pairs, elo: f64, random: &mut Random) {
    const DRAW_RATE: f64 = 0.4;
    let expected_score = 1.0 / (1.0 + 10_f64.powf(-elo / 400.0));
    let win = expected_score - DRAW_RATE / 2.0;
    let mut half_points = || {
        let roll: f64 = random.random();
        usize::from(roll < win) + usize::from(roll < win + DRAW_RATE)
    };
    pairs.0[half_points() + half_points()] += 1;
}

#[test]
fn the_sprt_errs_about_as_often_as_it_is_told_to() {
    const TRIALS: u32 = 500;
    let mut random = Random::seed_from_u64(1);
    // At this draw rate 40 Elo are 52.0 normalized.
    for (model, elo1) in [(EloModel::Logistic, 40.0), (EloModel::Normalized, 52.0)] {
        let sprt = Sprt::new(0.0, elo1, model, 0.05, 0.1).unwrap();
        for (elo, wrong, promised) in [(0.0, Verdict::H1, 0.05), (40.0, Verdict::H0, 0.1)] {
            let mut trial = || {
                let mut pairs = Pairs::default();
                let mut sprt = sprt;
                loop {
                    play_pair(&mut pairs, elo, &mut random);
                    sprt.observe(pairs);
                    if let Some(verdict) = sprt.verdict(pairs) {
                        return verdict;
                    }
                }
            };
            let rate = (0..TRIALS).filter(|_| trial() == wrong).count() as f64 / f64::from(TRIALS);
            println!("{model:?}: {wrong:?} wrongly accepted in {rate} of {TRIALS} tests; the bound is {promised}");
            assert!((0.4 * promised..1.4 * promised).contains(&rate));
        }
    }
}

#[test]
fn equal_steps_overshoot_by_half_a_step_and_the_test_ends_that_much_sooner() {
    let plain = Sprt::new(-40.0, 40.0, EloModel::Logistic, 0.05, 0.05).unwrap();
    // Each won pair multiplies the likelihood ratio by the odds of 40 Elo.
    let step = 0.1 * std::f64::consts::LN_10;
    for (kind, verdict) in [(4, Verdict::H1), (0, Verdict::H0)] {
        let mut sprt = plain;
        let mut pairs = Pairs::default();
        while sprt.verdict(pairs).is_none() {
            pairs.0[kind] += 1;
            sprt.observe(pairs);
        }
        let (below, above) = sprt.overshoot();
        assert!((below + above - step / 2.0).abs() < 1e-3 && (above > 0.0) == (kind == 4), "{below} {above}");
        assert_eq!(sprt.verdict(pairs), Some(verdict));
    }
    // Twelve such steps fall between this test's corrected bound and its plain one.
    let plain = Sprt::new(-40.0, 40.0, EloModel::Logistic, 0.056, 0.056).unwrap();
    let mut corrected = plain;
    for won in 1..=12 {
        corrected.observe(Pairs([0, 0, 0, 0, won]));
    }
    assert_eq!([plain, corrected].map(|sprt| sprt.verdict(Pairs([0, 0, 0, 0, 12]))), [None, Some(Verdict::H1)]);
}

#[test]
fn lopsided_results_end_an_sprt_and_give_finite_figures() {
    for model in [EloModel::Logistic, EloModel::Normalized] {
        let sprt = Sprt::new(0.0, 10.0, model, 0.05, 0.05).unwrap();
        for (pairs, verdict) in
            [([0, 0, 0, 0, 300], Verdict::H1), ([0, 0, 10_000, 0, 0], Verdict::H0), ([144, 3, 1, 0, 0], Verdict::H0)]
        {
            assert_eq!(sprt.verdict(Pairs(pairs)), Some(verdict), "{model:?} {pairs:?}");
        }
        for pairs in [[0; 5], [0, 0, 0, 0, 1], [0, 0, 9, 0, 0], [144, 3, 1, 0, 0], [u64::MAX; 5]].map(Pairs) {
            let figures =
                [sprt.llr(pairs), pairs.elo(), pairs.elo_error(), pairs.nelo(), pairs.nelo_error(), pairs.los()];
            assert!(
                figures.iter().all(|figure| figure.is_finite()) && pairs.elo_error() > 0.0,
                "{pairs:?} {figures:?}"
            );
        }
    }
}

#[test]
fn rating_intervals_hold_the_truth_95_times_in_100() {
    let truth = [-90.0, -20.0, 10.0, 100.0];
    let mut random = Random::seed_from_u64(2);
    let mut held = 0;
    for _ in 0..500 {
        let pairings = [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]].map(|[a, b]| {
            let mut pairs = Pairs::default();
            for _ in 0..60 {
                play_pair(&mut pairs, truth[a] - truth[b], &mut random);
            }
            Pairing { players: [a, b], pairs }
        });
        let ratings = fit_ratings(&[None; 4], &pairings);
        held +=
            ratings.iter().zip(truth).filter(|(rating, truth)| (rating.elo - truth).abs() <= rating.elo_error).count();
    }
    assert!((1860..1945).contains(&held), "{held} of 2000");
}

#[test]
fn a_pool_of_two_agrees_with_the_match_and_a_sweep_stays_finite() {
    let pairs = Pairs([50, 200, 400, 300, 100]);
    let ratings = fit_ratings(&[None, Some(1000.0)], &[Pairing { players: [0, 1], pairs }]);
    assert!((ratings[0].elo - 1000.0 - pairs.elo()).abs() < 0.1);
    assert!((ratings[0].elo_error - pairs.elo_error()).abs() < 0.1);
    assert_eq!((ratings[1].elo, ratings[1].elo_error), (1000.0, 0.0));
    let sweep = fit_ratings(
        &[None; 3],
        &[[0, 1], [1, 2], [0, 2]].map(|players| Pairing { players, pairs: Pairs([0, 0, 0, 0, 50]) }),
    );
    assert!(sweep[0].elo > sweep[1].elo + 400.0 && sweep[0].elo < 2000.0);
    assert!((50.0..1000.0).contains(&sweep[0].elo_error));
}
