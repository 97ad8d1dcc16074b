//! Moves as people type them, which is looser than any notation.

use super::typography::{is_sign, plain};
use crate::{Move, MoveError, Position, Role};

/// The text in lower case, without spaces and the signs for capture, check and promotion.
fn letters_and_digits(text: &str) -> String {
    let lower = text.trim_end_matches(is_sign).to_lowercase();
    lower.replace(['x', '-', ':', '=', '/', ' '], "").replace('0', "o")
}

impl Position {
    /// The legal moves that a person may mean by `text`: at least one, and several if it is ambiguous.
    ///
    /// Letter case and signs do not matter, so `nf3`, `0-0`, `e8q` and `ed` are all understood. A capital `B` is a
    /// bishop where one fits, and a small `b` is a bishop or the b-pawn.
    pub fn parse_typed(&self, text: &str) -> Result<Vec<Move>, MoveError> {
        let ascii = plain(text.trim());
        let typed = letters_and_digits(&ascii);
        if let Ok(mv) = self.parse_uci(&typed) {
            return Ok(vec![mv]);
        }
        let mut moves: Vec<Move> =
            self.legal_moves().into_iter().filter(|&mv| self.spellings(mv).contains(&typed)).collect();
        let is_bishop_move = |mv: &Move| self.role_at(mv.from()) == Some(Role::Bishop);
        if ascii.starts_with('B') && moves.iter().any(is_bishop_move) {
            moves.retain(is_bishop_move);
        }
        if !moves.is_empty() {
            return Ok(moves);
        }
        // Standard notation allows further annotations, and tells an illegal move from an unreadable one.
        match self.parse_san(text.trim()) {
            Err(MoveError::Unreadable { .. }) if self.is_illegal_piece_move(&typed) => {
                Err(MoveError::illegal(text, self))
            }
            parsed => parsed.map(|mv| vec![mv]),
        }
    }

    fn is_illegal_piece_move(&self, typed: &str) -> bool {
        let capitalised = typed.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
        capitalised.is_some_and(|text| matches!(self.parse_san(&text), Err(MoveError::Illegal { .. })))
    }

    /// The ways to type a move, in the form that [`letters_and_digits`] gives.
    fn spellings(&self, mv: Move) -> Vec<String> {
        if mv.is_castle() {
            return vec![if mv.to() > mv.from() { "oo" } else { "ooo" }.to_owned()];
        }
        let from = mv.from();
        let to = mv.to();
        let role = self.role_at(from).unwrap_or(Role::Pawn);
        let letter = role.letter().to_ascii_lowercase();
        let origins = [String::new(), from.file_letter().to_string(), from.rank_digit().to_string(), from.to_string()];
        let mut spellings: Vec<String> = origins.iter().map(|origin| format!("{letter}{origin}{to}")).collect();
        spellings.push(format!("{from}{to}"));
        if role == Role::Pawn && from.file() == to.file() {
            spellings.push(to.to_string());
        } else if role == Role::Pawn {
            spellings.push(format!("{}{to}", from.file_letter()));
            spellings.push(format!("{}{}", from.file_letter(), to.file_letter()));
        }
        if let Some(promotion) = mv.promotion() {
            let letter = promotion.letter().to_ascii_lowercase();
            let promoting: Vec<String> = spellings.iter().map(|spelling| format!("{spelling}{letter}")).collect();
            spellings.extend(promoting);
        }
        spellings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUSY: &str = "2k5/4P3/8/3p4/4P3/2p5/1P1B4/RN2KN1R w KQ - 0 1";

    fn meant(fen: &str, text: &str) -> String {
        let position: Position = fen.parse().unwrap();
        let mut moves: Vec<_> = position.parse_typed(text).unwrap().iter().map(|&mv| position.san(mv)).collect();
        moves.sort();
        moves.join(" ")
    }

    #[test]
    fn case_and_signs_do_not_matter() {
        let cases =
            [("ng3", "Ng3"), ("E5", "e5"), ("e8q", "e8=Q+"), ("E8=N", "e8=N"), ("ed", "exd5"), ("nc3!", "Nxc3")];
        for (text, san) in cases.into_iter().chain([("B1-C3", "Nxc3"), ("Bxc3", "Bxc3"), ("♘g3", "Ng3")]) {
            assert_eq!(meant(BUSY, text), san, "{text}");
        }
        for (text, san) in [("0-0", "O-O"), ("oo", "O-O"), ("o-o-o", "O-O-O"), ("e1g1", "O-O")] {
            assert_eq!(meant("4k3/8/8/8/8/8/8/R3K2R w KQ - 0 1", text), san, "{text}");
        }
    }

    #[test]
    fn an_ambiguous_text_gives_every_move_that_fits() {
        assert_eq!(meant(BUSY, "bxc3"), "Bxc3 bxc3");
        assert_eq!(meant(BUSY, "e8"), "e8=B e8=N e8=Q+ e8=R+");
        assert_eq!(meant("4k3/8/8/8/8/8/8/1N2KN2 w - - 0 1", "nd2"), "Nbd2 Nfd2");
    }

    #[test]
    fn every_move_is_found_by_its_standard_name_in_either_case() {
        let position: Position = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPpP/R3K2R b KQkq -".parse().unwrap();
        for mv in position.legal_moves() {
            for text in [position.san(mv), position.san(mv).to_lowercase()] {
                assert!(position.parse_typed(&text).unwrap().contains(&mv), "{text}");
            }
        }
    }

    #[test]
    fn an_illegal_move_is_told_from_nonsense() {
        let error = |text| Position::default().parse_typed(text).unwrap_err();
        assert!(matches!(error("nf4"), MoveError::Illegal { .. }));
        assert!(["hello", "", "é", "x"].into_iter().all(|text| matches!(error(text), MoveError::Unreadable { .. })));
    }
}
