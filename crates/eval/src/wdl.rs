//! A value as the chances of a win, a draw and a loss.

use crate::softmax::exp;

/// This many centipawns multiply the odds of the expected score by ten.
const CENTIPAWN_SCALE: f32 = 400.0;

/// The chances of a win, a draw and a loss for one side. They sum to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Wdl {
    pub win: f32,
    pub draw: f32,
    pub loss: f32,
}

#[allow(missing_docs)]
impl Wdl {
    /// The centipawns that multiply the odds of the expected score by e.
    pub const CENTIPAWNS_PER_LOGIT: f32 = CENTIPAWN_SCALE / std::f32::consts::LN_10;
    /// The most that a [`search_score`](Self::search_score) can be.
    pub const MAX_SEARCH_SCORE: i32 = 4800;

    pub const WIN: Self = Self { win: 1.0, draw: 0.0, loss: 0.0 };
    pub const DRAW: Self = Self { win: 0.0, draw: 1.0, loss: 0.0 };
    pub const LOSS: Self = Self { win: 0.0, draw: 0.0, loss: 1.0 };

    /// The softmax of a network's win, draw and loss logits.
    #[inline]
    pub fn from_logits(logits: [f32; 3]) -> Self {
        let top = logits[0].max(logits[1]).max(logits[2]);
        // The fourth number only fills a vector register.
        let [win, draw, loss, _] = [logits[0], logits[1], logits[2], top].map(|logit| exp(logit - top));
        let scale = 1.0 / (win + draw + loss);
        Self { win: win * scale, draw: draw * scale, loss: loss * scale }
    }

    /// The chances with this expected score and this chance of a draw.
    #[inline]
    pub fn from_score(score: f32, draw: f32) -> Self {
        let draw = draw.min(2.0 * score.min(1.0 - score)).max(0.0);
        Self { win: (score - draw / 2.0).max(0.0), draw, loss: (1.0 - score - draw / 2.0).max(0.0) }
    }

    /// The expected score, from 0 to 1.
    #[inline]
    pub fn score(self) -> f32 {
        self.win + self.draw / 2.0
    }

    /// The score on the scale that interfaces show, where a pawn multiplies the odds by about 1.78.
    pub fn centipawns(self) -> i32 {
        let score = self.score().clamp(1e-5, 1.0 - 1e-5);
        (CENTIPAWN_SCALE * (score / (1.0 - score)).log10()).round() as i32
    }

    /// As [`centipawns`](Self::centipawns), but the same on every machine, and finer where one side is almost lost.
    pub fn search_score(self) -> i32 {
        const FLOOR: f32 = 1e-12;
        let odds = (self.win + self.draw / 2.0 + FLOOR) / (self.loss + self.draw / 2.0 + FLOOR);
        (CENTIPAWN_SCALE * libm::log10f(odds)) as i32
    }

    /// The chances that [`centipawns`](Self::centipawns) would show as this. A draw is likelier the more level the
    /// score: it is the chance that two independent games would be won by different sides.
    pub fn from_centipawns(centipawns: f32) -> Self {
        let score = 1.0 / (1.0 + 10.0_f32.powf(-centipawns / CENTIPAWN_SCALE));
        Self::from_score(score, 2.0 * score * (1.0 - score))
    }

    /// The same chances as the opponent sees them.
    #[inline]
    #[must_use]
    pub fn flipped(self) -> Self {
        Self { win: self.loss, draw: self.draw, loss: self.win }
    }

    /// These chances moved towards `other` by `weight`, from 0 to 1.
    #[inline]
    #[must_use]
    pub fn blend(self, other: Self, weight: f32) -> Self {
        let mix = |own: f32, theirs: f32| own + weight * (theirs - own);
        Self { win: mix(self.win, other.win), draw: mix(self.draw, other.draw), loss: mix(self.loss, other.loss) }
    }
}
