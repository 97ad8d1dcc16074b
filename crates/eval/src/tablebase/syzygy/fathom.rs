//! The calls of the Fathom library. A caller must know that the tables which a probe may read are whole.

use std::ffi::CString;
use std::sync::{PoisonError, RwLock};

use fathom_syzygy_sys as sys;
use lojfer_rules::{Color, Move, Position, Role};

use crate::tablebase::{MoveResult, Outcome};

/// What parts the folders of a path. On Windows a colon follows a drive's letter.
pub(super) const SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };
/// The room that Fathom needs for a position's moves.
const MAX_RESULTS: usize = 256;
/// A move's destination, origin and promotion, in 6, 6 and 3 bits.
const MOVE_CODE_MASK: usize = 0x7fff;

/// Probes of WDL share it. Loading and probes of the root hold it alone.
static IN_USE: RwLock<()> = RwLock::new(());

/// Replaces the process's tables by those of these folders. Of two files with one name, the first is used.
pub(super) fn load(folders: &[String]) {
    let path = CString::new(folders.join(SEPARATOR)).expect("a folder that can be listed has no NUL in its name");
    let _alone = IN_USE.write().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the text ends in a NUL and is copied, and the lock keeps out every probe.
    unsafe { sys::tb_init(path.as_ptr().cast()) };
}

/// The outcome for the side to move, if the fifty-move clock were at 0.
pub(super) fn probe_wdl(position: &Position) -> Option<Outcome> {
    let Board { bitboards: [white, black, k, q, r, b, n, p], en_passant, turn } = board(position);
    let _loaded = IN_USE.read().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the position is legal, the lock keeps the tables loaded, and Fathom allows this probe on many threads.
    let wdl = unsafe { sys::tb_probe_wdl(white, black, k, q, r, b, n, p, 0, 0, en_passant, turn) };
    (wdl != sys::TB_RESULT_FAILED).then(|| outcome(wdl))
}

/// The result of every legal move, with the position's own clock.
pub(super) fn probe_root(position: &Position) -> Option<Vec<MoveResult>> {
    let words = root_words(position)?;
    let result = |mv: Move| {
        let code = move_code(mv);
        let word = words.iter().find(|&&word| word as usize >> sys::TB_RESULT_TO_SHIFT & MOVE_CODE_MASK == code)?;
        let distance = (word >> sys::TB_RESULT_DTZ_SHIFT) as i32;
        Some(MoveResult { mv, outcome: outcome(word & sys::TB_RESULT_WDL_MASK), distance })
    };
    position.legal_moves().into_iter().map(result).collect()
}

/// Fathom's word for each legal move: its outcome, destination, origin, promotion and distance, from the lowest bits up.
fn root_words(position: &Position) -> Option<Vec<u32>> {
    let Board { bitboards: [white, black, k, q, r, b, n, p], en_passant, turn } = board(position);
    // At 99 a mate still wins, as it does when nobody has claimed a draw.
    let clock = position.halfmove_clock().min(99).into();
    let mut words = vec![sys::TB_RESULT_FAILED; MAX_RESULTS];
    let _alone = IN_USE.write().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the position is legal, `words` has room for its moves, and the lock keeps out every other probe.
    let best =
        unsafe { sys::tb_probe_root(white, black, k, q, r, b, n, p, clock, 0, en_passant, turn, words.as_mut_ptr()) };
    words.retain(|&word| word != sys::TB_RESULT_FAILED);
    (best != sys::TB_RESULT_FAILED).then_some(words)
}

fn outcome(wdl: u32) -> Outcome {
    wdl as i32 - sys::TB_DRAW as i32
}

/// A move as Fathom writes it.
fn move_code(mv: Move) -> usize {
    let promotion = match mv.promotion() {
        Some(Role::Queen) => 1,
        Some(Role::Rook) => 2,
        Some(Role::Bishop) => 3,
        Some(Role::Knight) => 4,
        _ => 0,
    };
    mv.to().index() | mv.from().index() << 6 | promotion << 12
}

/// A position as Fathom's probes take it.
struct Board {
    /// White, Black, and the kings, queens, rooks, bishops, knights and pawns.
    bitboards: [u64; 8],
    en_passant: u32,
    turn: u8,
}

fn board(position: &Position) -> Board {
    let [white, black] = Color::ALL.map(|side| position.by_color(side).0);
    let [pawns, knights, bishops, rooks, queens, kings] = Role::ALL.map(|role| position.by_role(role).0);
    let en_passant = position.en_passant().map_or(0, |square| square.index() as u32);
    let bitboards = [white, black, kings, queens, rooks, bishops, knights, pawns];
    Board { bitboards, en_passant, turn: u8::from(position.turn() == Color::White) }
}
