//! The value and the policy, from the trunk's activations.

use std::sync::LazyLock;

use bytemuck::cast_slice;
use lojfer_eval::Wdl;
use lojfer_eval::sparse::{MOVE_ROWS, MoveView};
use lojfer_rules::{Bitboard, Move};
use wide::{f32x4, i32x4};

use crate::kernel::{GROUP, Lanes};
use crate::table::{Block, Table};

/// Win, draw and loss.
const OUTCOMES: usize = 3;

/// The activations' product with each of four rows.
#[inline(always)]
fn products<L: Lanes>(lanes: L, trunk: &[L::Vector], [a, b, c, d]: [&[L::Vector]; GROUP]) -> f32x4 {
    let products = [lanes.product(trunk, a), lanes.product(trunk, b), lanes.product(trunk, c), lanes.product(trunk, d)];
    i32x4::new(lanes.totals(products)).round_float()
}

/// Four units of the value head. The linear skip's three outputs are units too, with no floor.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
struct ValueUnits {
    scale: [f32; GROUP],
    bias: [f32; GROUP],
    /// The least activation: 0 for a ReLU.
    floor: [f32; GROUP],
    /// Each unit's weight in the win, draw and loss logits.
    output: [[f32; GROUP]; OUTCOMES],
}

#[derive(Debug)]
pub(crate) struct ValueHead {
    rows: Table<f32>,
    units: Vec<ValueUnits>,
    bias: [f32; OUTCOMES],
}

impl ValueHead {
    pub fn new<'a>(tensor: impl Fn(&str) -> &'a [f32], width: usize) -> Self {
        let hidden = tensor("value.hidden.bias").len();
        let mut groups = vec![ValueUnits::default(); (hidden + OUTCOMES).div_ceil(GROUP)];
        let mut weights = [tensor("value.hidden.weight"), tensor("value.skip.weight")].concat();
        weights.resize(groups.len() * GROUP * width, 0.0);
        let rows = Table::for_products(&weights, width);
        for unit in 0..hidden + OUTCOMES {
            let units = &mut groups[unit / GROUP];
            let lane = unit % GROUP;
            units.scale[lane] = rows.scales[unit];
            if unit < hidden {
                units.bias[lane] = tensor("value.hidden.bias")[unit];
                for (outcome, weights) in units.output.iter_mut().enumerate() {
                    weights[lane] = tensor("value.output.weight")[outcome * hidden + unit];
                }
            } else {
                units.floor[lane] = f32::MIN;
                units.output[unit - hidden][lane] = 1.0;
            }
        }
        Self { rows, units: groups, bias: std::array::from_fn(|outcome| tensor("value.output.bias")[outcome]) }
    }

    /// The win, draw and loss logits.
    #[inline(always)]
    pub fn logits<L: Lanes>(&self, lanes: L, trunk: &[Block]) -> [f32; OUTCOMES] {
        let mut sums = [f32x4::ZERO; OUTCOMES];
        let trunk: &[L::Vector] = cast_slice(trunk);
        for (units, rows) in self.units.iter().zip(self.rows.vectors().chunks_exact(GROUP * trunk.len())) {
            let row = |lane: usize| &rows[lane * trunk.len()..][..trunk.len()];
            let products = products(lanes, trunk, [row(0), row(1), row(2), row(3)]);
            let inputs = products * f32x4::new(units.scale) + f32x4::new(units.bias);
            let activations = inputs.fast_max(f32x4::new(units.floor));
            for (sums, weights) in sums.iter_mut().zip(units.output) {
                *sums += activations * f32x4::new(weights);
            }
        }
        let [a, b, c, d] = f32x4::transpose([sums[0], sums[1], sums[2], f32x4::ZERO]);
        let [win, draw, loss, _] = ((a + b) + (c + d)).to_array();
        [win + self.bias[0], draw + self.bias[1], loss + self.bias[2]]
    }
}

/// Turns the value's logits into centipawns without a softmax. The odds of the expected score are
/// `(e^win + e^draw / 2) / (e^loss + e^draw / 2)`, so their logarithm is the difference of two softplus functions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scorer {
    /// How far the softplus lies above `max(x, 0)`, by `|x|`. Both are in centipawns.
    excess: &'static [u8; 1024],
}

impl Scorer {
    pub fn new() -> Self {
        static EXCESS: LazyLock<[u8; 1024]> = LazyLock::new(|| {
            std::array::from_fn(|x| {
                let odds = libm::expf(-(x as f32) / Wdl::CENTIPAWNS_PER_LOGIT);
                (Wdl::CENTIPAWNS_PER_LOGIT * libm::log1pf(odds)).round() as u8
            })
        });
        Self { excess: &EXCESS }
    }

    #[inline(always)]
    pub fn centipawns(self, [win, draw, loss]: [f32; OUTCOMES]) -> i32 {
        let half_draw = draw - std::f32::consts::LN_2;
        let softplus = |logit: f32| {
            let x = ((logit - half_draw) * Wdl::CENTIPAWNS_PER_LOGIT) as i32;
            x.max(0).saturating_add(self.excess[(x.unsigned_abs() as usize).min(self.excess.len() - 1)].into())
        };
        (softplus(win) - softplus(loss)).clamp(-Wdl::MAX_SEARCH_SCORE, Wdl::MAX_SEARCH_SCORE)
    }
}

#[derive(Debug)]
pub(crate) struct PolicyHead {
    rows: Table<f32>,
    bias: Vec<f32>,
}

/// Room for the rows that a policy reads, and for their products.
#[derive(Clone, Debug)]
pub(crate) struct PolicyScratch {
    rows: [u16; Self::ROOM],
    products: [f32; Self::ROOM],
}

impl PolicyScratch {
    const ROOM: usize = 2 * lojfer_rules::MAX_MOVES;

    pub fn new() -> Self {
        Self { rows: [0; Self::ROOM], products: [0.0; Self::ROOM] }
    }
}

impl PolicyHead {
    pub fn new<'a>(tensor: impl Fn(&str) -> &'a [f32], width: usize) -> Self {
        Self { rows: Table::for_products(tensor("policy.weight"), width), bias: tensor("policy.bias").to_vec() }
    }

    #[inline(always)]
    pub fn logits<L: Lanes>(
        &self,
        lanes: L,
        trunk: &[Block],
        view: &MoveView,
        moves: &[Move],
        logits: &mut [f32],
        PolicyScratch { rows, products: terms }: &mut PolicyScratch,
    ) {
        let mut origins = Bitboard::EMPTY;
        for ((&mv, logit), row) in moves.iter().zip(logits.iter_mut()).zip(rows.iter_mut()) {
            let features = view.features(mv);
            *row = features.arrival;
            *logit = self.bias[usize::from(features.kind)];
            origins |= mv.from();
        }
        // All of a piece's moves share its departure row, so that product is made once.
        let mut departures = [0_u16; 64];
        let mut count = moves.len();
        for origin in origins {
            rows[count] = view.departure(origin);
            departures[origin.index()] = count as u16;
            count += 1;
        }
        // The last group is filled up with rows of an earlier policy.
        let trunk: &[L::Vector] = cast_slice(trunk);
        let weights = &self.rows.vectors()[..MOVE_ROWS * trunk.len()];
        let scales = &self.rows.scales[..MOVE_ROWS];
        let groups = rows.as_chunks::<GROUP>().0.iter().zip(terms.as_chunks_mut().0);
        for (&group, terms) in groups.take(count.div_ceil(GROUP)) {
            let [a, b, c, d] = group.map(usize::from);
            let scales = f32x4::new([scales[a], scales[b], scales[c], scales[d]]);
            let row = |row: usize| &weights[row * trunk.len()..][..trunk.len()];
            *terms = (products(lanes, trunk, [row(a), row(b), row(c), row(d)]) * scales).to_array();
        }
        for ((&mv, logit), arrival) in moves.iter().zip(logits).zip(terms.iter()) {
            *logit += arrival + terms[usize::from(departures[mv.from().index()]) % PolicyScratch::ROOM];
        }
    }
}
