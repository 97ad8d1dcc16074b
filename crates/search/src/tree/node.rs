use lojfer_eval::Wdl;
use lojfer_rules::Move;

/// A node's place in its [`Tree`](super::Tree). It holds until the next call to the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    /// The root. It is nobody's child or sibling, so it also ends those lists.
    pub const ROOT: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Unvisited,
    /// It has a value, but its moves have no priors yet.
    Valued,
    Expanded,
    /// A draw by the rules.
    Drawn,
    /// A position that recurs within the search. That is a draw only as seen from the present root.
    Repeated,
}

/// A move and the position after it. Its values are for the side that made the move.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// In double precision, since a mean of millions of visits would stop moving in single.
    pub(crate) score: f64,
    pub(crate) draw: f32,
    pub(crate) first_score: f32,
    pub(crate) prior: f32,
    pub(crate) visits: u32,
    pub(crate) sibling: NodeId,
    pub(crate) child: NodeId,
    /// Where its untried moves begin, the likeliest first.
    pub(crate) edges: u32,
    pub(crate) untried: u16,
    pub(crate) in_flight: u16,
    pub(crate) proof: i16,
    pub(crate) mv: Move,
    pub(crate) state: State,
}

impl Node {
    #[inline]
    pub(crate) fn new(mv: Move, prior: f32) -> Self {
        Self {
            score: 0.0,
            draw: 0.0,
            first_score: 0.0,
            prior,
            visits: 0,
            sibling: NodeId::ROOT,
            child: NodeId::ROOT,
            edges: 0,
            untried: 0,
            in_flight: 0,
            proof: 0,
            mv,
            state: State::Unvisited,
        }
    }

    /// The move that leads here.
    #[inline]
    pub fn mv(&self) -> Move {
        self.mv
    }

    /// The move's probability under the network's policy.
    #[inline]
    pub fn prior(&self) -> f32 {
        self.prior
    }

    /// Finished simulations through this node.
    #[inline]
    pub fn visits(&self) -> u32 {
        self.visits
    }

    /// Simulations through this node that still wait for their evaluation.
    #[inline]
    pub fn in_flight(&self) -> u32 {
        self.in_flight.into()
    }

    /// The mean score, from 0 to 1; 0 before the first visit.
    #[inline]
    pub fn score(&self) -> f32 {
        self.score as f32
    }

    /// The score that the first visit gave, which is the evaluator's own.
    #[inline]
    pub fn first_score(&self) -> f32 {
        self.first_score
    }

    /// The mean chances.
    #[inline]
    pub fn value(&self) -> Wdl {
        Wdl::from_score(self.score(), self.draw)
    }

    /// Plies, this move included, to a proven mate: positive if the move wins, negative if it loses, else 0.
    #[inline]
    pub fn proof(&self) -> i16 {
        self.proof
    }

    /// Orders moves by their proofs: quick wins, slow wins, the unproven, slow losses, quick losses.
    #[inline]
    pub fn proof_rank(&self) -> i32 {
        i32::from(self.proof.signum()) * (1 << 16) - i32::from(self.proof)
    }

    #[inline]
    pub(crate) fn prove(&mut self, plies: i16) {
        (self.proof, self.score, self.draw) = (plies, if plies > 0 { 1.0 } else { 0.0 }, 0.0);
    }
}

/// An untried move and its prior in four bytes, ordered by the prior.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge(u32);

impl Edge {
    /// The bits of 2^-31, the smallest prior kept. That leaves 5 bits for the exponent and 11 for the digits.
    const SMALLEST: u32 = (127 - 31) << 23;

    #[inline]
    pub fn new(mv: Move, prior: f32) -> Self {
        let rounded = prior.to_bits().clamp(Self::SMALLEST, 1_f32.to_bits()) - Self::SMALLEST + (1 << 11);
        Self(rounded >> 12 << 16 | u32::from(mv.bits()))
    }

    #[inline]
    pub fn mv(self) -> Move {
        Move::from_bits(self.0 as u16)
    }

    #[inline]
    pub fn prior(self) -> f32 {
        f32::from_bits((self.0 >> 16 << 12) + Self::SMALLEST)
    }
}
