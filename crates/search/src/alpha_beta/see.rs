//! Static exchange evaluation, with piece values that are read off the evaluator. No value is built in.

use lojfer_rules::{Bitboard, Move, Position, Role, Rules, Square};

use super::line::Stopped;

/// A level position with open lines. In the starting position, a pawn that is taken off frees the pieces behind it.
const LEVEL_POSITION: &str = "2rq1rk1/pp2bppp/4pn2/8/8/4PN2/PP2BPPP/2RQ1RK1 w - -";
/// For a piece that the rules lack. A pawn's value is also the unit of some margins.
const ABSENT_VALUE: i32 = 100;

/// In centipawns, by [`Role`]. The king's is 0, as it is never taken.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PieceValues([i32; 6]);

impl PieceValues {
    /// The mean fall in a level position's value when a piece is taken off.
    pub fn measure(rules: Rules, mut score_of: impl FnMut(Position) -> Result<i32, Stopped>) -> Result<Self, Stopped> {
        let level = Position::from_fen(LEVEL_POSITION, rules).unwrap_or_else(|_| rules.start());
        let full_value = score_of(level)?;
        let mut values = [0; 6];
        for role in [Role::Pawn, Role::Knight, Role::Bishop, Role::Rook, Role::Queen] {
            let without = |square: Square| {
                let mut setup = level.setup();
                setup.pieces[square.index()] = None;
                setup.validate().ok()
            };
            let positions = level.pieces(level.turn(), role).into_iter().filter_map(without);
            let scores = positions.map(&mut score_of).collect::<Result<Vec<_>, _>>()?;
            let mean = scores.iter().sum::<i32>().checked_div(scores.len() as i32);
            values[role as usize] = mean.map_or(ABSENT_VALUE, |mean| (full_value - mean).max(1));
        }
        // Otherwise every exchange of one for the other would count as a loss for one side.
        let minor = values[Role::Knight as usize].midpoint(values[Role::Bishop as usize]);
        values[Role::Knight as usize] = minor;
        values[Role::Bishop as usize] = minor;
        Ok(Self(values))
    }

    #[inline(always)]
    pub fn of(&self, role: Role) -> i32 {
        self.0[role as usize]
    }

    /// What a move takes, or loses by taking its own, and gains by promotion.
    #[inline(always)]
    pub fn gain(&self, position: &Position, mv: Move) -> i32 {
        let promotion = mv.promotion().map_or(0, |role| self.of(role) - self.of(Role::Pawn));
        let victim = position.captured(mv).map_or(0, |role| self.of(role));
        promotion + if position.is_self_capture(mv) { -victim } else { victim }
    }

    /// Whether the exchange that `mv` begins on its square gains at least `threshold`. Pins are not seen.
    pub fn see_at_least(&self, position: &Position, mv: Move, threshold: i32) -> bool {
        if mv.is_castle() {
            return threshold <= 0;
        }
        // By how much the side that captured last is above its threshold.
        let mut surplus = self.gain(position, mv) - threshold;
        if surplus < 0 {
            return false;
        }
        let mut on_square = mv.promotion().or(position.role_at(mv.from())).unwrap_or(Role::Pawn);
        let mut occupied = position.occupied() ^ mv.from();
        if mv.is_en_passant() {
            occupied ^= Bitboard::from(Square::at(mv.to().file(), mv.from().rank()));
        }
        let mut last_capturer = position.turn();
        // The other side recaptures, with its least valuable piece, for as long as that would turn the result.
        while surplus < self.of(on_square) {
            let attackers = |side| position.attackers(mv.to(), side, occupied) & occupied;
            let recapturers = attackers(!last_capturer);
            let first_of_role = |role| Some((role, (recapturers & position.by_role(role)).first()?));
            let Some((role, from)) = Role::ALL.into_iter().find_map(first_of_role) else { break };
            if role == Role::King && attackers(last_capturer).any() {
                break;
            }
            // The other side's surplus. It must make the exchange fall short of the threshold, hence the 1.
            surplus = self.of(on_square) - surplus - 1;
            occupied ^= Bitboard::from(from);
            on_square = role;
            last_capturer = !last_capturer;
        }
        last_capturer == position.turn()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_stops_an_exchange_where_that_suits_it_best() {
        let values = PieceValues([100, 300, 300, 500, 900, 0]);
        for (fen, mv, gain) in [
            ("4k3/8/8/3p4/8/8/8/3RK3 w - -", "d1d5", 100),
            ("4k3/8/4p3/3p4/8/8/8/3RK3 w - -", "d1d5", -400),
            ("3rk3/8/8/3p4/8/8/3R4/3RK3 w - -", "d2d5", 100),
            ("3qk3/3r4/8/3p4/8/8/3R4/3RK3 w - -", "d2d5", -400),
            ("8/8/4k3/3p4/8/8/3R4/3RK3 w - -", "d2d5", 100),
            ("3rk3/8/8/3pP3/8/8/8/3RK3 w - d6", "e5d6", 100),
            ("r3k3/1P6/8/8/8/8/8/4K3 w - -", "b7b8q", -100),
            ("4k3/8/4p3/8/8/2N5/8/4K3 w - -", "c3d5", -300),
        ] {
            let position: Position = fen.parse().unwrap();
            let passes = |threshold| values.see_at_least(&position, position.parse_uci(mv).unwrap(), threshold);
            assert!(passes(gain) && !passes(gain + 1), "{fen}");
        }
    }
}
