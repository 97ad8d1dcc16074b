//! Games that are won in other ways than by mate.

use super::*;

fn under(rules: &str, fen: &str) -> Game {
    Game::new(Position::from_fen(fen, rules.parse().unwrap()).unwrap())
}

fn wins_within(position: &Position, moves: u32) -> bool {
    let wins = |next: Position| {
        let replies = next.legal_moves();
        let is_lost_after = |&reply: &Move| wins_within(&next.after(reply), moves - 1);
        next.is_lost() || moves > 1 && !replies.is_empty() && replies.iter().all(is_lost_after)
    };
    position.legal_moves().iter().any(|&mv| wins(position.after(mv)))
}

#[test]
fn every_search_takes_a_win_of_any_kind_and_stops_the_opponents() {
    for (rules, fen, best) in [
        ("kingofthehill", "8/8/2k5/8/8/8/8/K6R w - -", "Rh5 Rd1"),
        ("kingofthehill", "7k/7q/8/8/8/2K5/8/8 w - -", "Kd4#"),
        ("3check", "7k/6pp/8/8/8/8/q7/2R4K w - - 1+3", "Rc8#"),
        ("stalematewin", "k7/8/1K6/8/8/8/8/6B1 w - -", "Bh2"),
        ("racingkings", "K7/7k/6R1/8/8/8/8/8 b - -", "Kh8"),
        ("racingkings", "8/K7/8/7k/8/8/8/1Q5q w - -", "Kb8#"),
        ("torpedo", "7k/6pp/P7/8/8/8/8/K7 w - -", "a8=Q# a8=R#"),
        ("selfcapture", "6rk/5Npp/8/8/8/8/8/K7 b - -", "Kxh7 Kxg7 Kxg8"),
    ] {
        let game = under(rules, fen);
        for mut search in every_search() {
            let played = game.position().san(best_move(&mut search, &game, 2000, &mut Material));
            assert!(best.split(' ').any(|best| best == played), "{rules}: {fen}: {played}");
        }
    }
}

#[test]
fn the_solver_and_alpha_beta_find_the_wins_that_brute_force_does() {
    for rules in ["3check", "kingofthehill", "racingkings", "stalematewin"] {
        let games = games::games_under(rules, 8000);
        let near_ends = games.iter().flat_map(|game| game.positions().iter().rev().skip(1).take(4));
        let mut wins = 0;
        for position in near_ends.filter(|position| position.halfmove_clock() < 80) {
            let game = Game::new(*position);
            let expected = (1..=2).find(|&moves| wins_within(position, moves as u32));
            let solved =
                best_line(json!({ "search": "policy" }), &game, &Task { mate: Some(2), ..Task::nodes(100_000) });
            assert_eq!(solved.mate, expected, "{rules}: {position}");
            let searched =
                best_line(json!({ "search": "alphabeta" }), &game, &Task { shortest_mate: true, ..Task::nodes(3000) });
            assert_eq!(searched.mate.filter(|moves| (1..=2).contains(moves)), expected, "{rules}: {position}");
            wins += usize::from(expected.is_some());
        }
        assert!(wins > 2, "{rules}: {wins}");
    }
}
