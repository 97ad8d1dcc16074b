//! Syzygy endgame tablebases, through the Fathom library.

use std::ffi::CString;
use std::io::Read;
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use fathom_syzygy_sys as fathom;
use lojfer_rules::{Color, Move, Position, Role};

use crate::Wdl;

const SEPARATOR: char = ':';
/// Each kind of table's extension, and the bytes that it starts with.
const KINDS: [(&str, [u8; 4]); 2] = [("rtbw", [0x71, 0xe8, 0x23, 0x5d]), ("rtbz", [0xd7, 0x66, 0x0c, 0xa5])];
/// The room that Fathom needs for a position's moves.
const MAX_RESULTS: usize = 256;
/// A move's destination, origin and promotion, in 6, 6 and 3 bits.
const MOVE_CODE_MASK: usize = 0x7fff;
/// More than any distance to a capture, a pawn move or a mate.
const RANKS_PER_OUTCOME: i32 = 1 << 13;

/// The folders that Fathom has loaded. Fathom keeps one set of tables for the whole process,
/// so folders are only ever added. Probes hold the lock.
static LOADED: RwLock<Vec<Folder>> = RwLock::new(Vec::new());

struct Folder {
    path: String,
    most_pieces: usize,
}

/// Why tables cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TablebaseError(String);

/// The result of best play for the side to move, under the fifty-move rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Verdict {
    Loss,
    Draw,
    Win,
}

impl Verdict {
    /// The same as chances.
    pub fn value(self) -> Wdl {
        match self {
            Self::Loss => Wdl::LOSS,
            Self::Draw => Wdl::DRAW,
            Self::Win => Wdl::WIN,
        }
    }

    fn of(wdl: u32) -> Self {
        match wdl {
            fathom::TB_LOSS => Self::Loss,
            fathom::TB_WIN => Self::Win,
            _ => Self::Draw,
        }
    }
}

/// A move, and what it leads to for the side that plays it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct RankedMove {
    pub mv: Move,
    pub verdict: Verdict,
    /// Higher is better. Playing a move of the highest rank every time wins every won position.
    pub rank: i32,
}

/// Tables that have been loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Tablebase {
    most_pieces: usize,
}

/// The most pieces of a folder's tables. Fathom would print on standard output about a damaged one, or read past its end.
fn scan_folder(folder: &Path) -> Result<usize, TablebaseError> {
    let problem =
        |path: &Path, problem: &dyn std::fmt::Display| TablebaseError(format!("{}: {problem}", path.display()));
    let mut most_pieces = None;
    for entry in folder.read_dir().map_err(|error| problem(folder, &error))? {
        let path = entry.map_err(|error| problem(folder, &error))?.path();
        let name = path.file_stem().and_then(|name| name.to_str()).unwrap_or_default();
        let is_material = name.starts_with('K') && name.chars().all(|letter| "KQRBNPv".contains(letter));
        let kind = KINDS.iter().find(|(extension, _)| is_material && path.extension() == Some(extension.as_ref()));
        let Some((_, magic)) = kind else { continue };
        let mut file = std::fs::File::open(&path).map_err(|error| problem(&path, &error))?;
        let mut head = [0; 4];
        // A table is whole blocks of 64 bytes, and a checksum of 16.
        let is_whole = file.metadata().is_ok_and(|metadata| metadata.len() % 64 == 16);
        if !is_whole || file.read_exact(&mut head).is_err() || head != *magic {
            return Err(problem(&path, &"it is cut short or is no Syzygy table; download it again, or remove it"));
        }
        most_pieces = most_pieces.max(Some(name.len() - 1));
    }
    most_pieces.ok_or_else(|| problem(folder, &"it has no Syzygy tables, such as KQvK.rtbw"))
}

impl Tablebase {
    /// Loads the tables in these folders, separated by colons. A process has one set of tables, so a probe may also use
    /// those of other folders, if they have no more pieces than these.
    pub fn open(folders: &str) -> Result<Self, TablebaseError> {
        let mut most_pieces = None;
        for folder in folders.split(SEPARATOR).filter(|folder| !folder.is_empty()) {
            most_pieces = most_pieces.max(Some(load(folder)?));
        }
        Ok(Self { most_pieces: most_pieces.ok_or_else(|| TablebaseError("no folder is named".to_owned()))? })
    }

    #[inline(always)]
    fn may_cover(self, position: &Position) -> bool {
        position.occupied().len() <= self.most_pieces && position.castling_rooks().is_empty()
    }

    /// A quick probe for use within a search. It knows only positions just after a capture or a pawn move.
    #[inline(always)]
    pub fn probe_wdl(self, position: &Position) -> Option<Verdict> {
        if position.halfmove_clock() == 0 && self.may_cover(position) { wdl_of(position) } else { None }
    }

    /// The result of a position with any fifty-move clock.
    pub fn probe(self, position: &Position) -> Option<Verdict> {
        if let Some(verdict) = self.probe_wdl(position) {
            return Some(verdict);
        }
        let best = self.rank_moves(position)?.into_iter().max_by_key(|ranked| ranked.rank)?;
        Some(best.verdict)
    }

    /// Every legal move with its result. It needs the DTZ tables, the `.rtbz` files.
    pub fn rank_moves(self, position: &Position) -> Option<Vec<RankedMove>> {
        if !self.may_cover(position) || !position.has_legal_move() {
            return None;
        }
        let results = root_results(position)?;
        let rank = |mv: Move| {
            let code = move_code(mv);
            let result = results
                .iter()
                .find(|&&result| result as usize >> fathom::TB_RESULT_TO_SHIFT & MOVE_CODE_MASK == code)?;
            let wdl = result & fathom::TB_RESULT_WDL_MASK;
            let is_mate = position.after(mv).is_checkmate();
            let distance = if is_mate { 0 } else { (result >> fathom::TB_RESULT_DTZ_SHIFT) as i32 };
            // The better side hurries, and the worse one delays.
            let outcome = wdl as i32 - fathom::TB_DRAW as i32;
            Some(RankedMove {
                mv,
                verdict: Verdict::of(wdl),
                rank: outcome * RANKS_PER_OUTCOME - outcome.signum() * distance,
            })
        };
        position.legal_moves().into_iter().map(rank).collect()
    }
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

/// Returns the most pieces of the folder's tables.
fn load(folder: &str) -> Result<usize, TablebaseError> {
    let known = |loaded: &[Folder]| loaded.iter().find(|known| known.path == folder).map(|known| known.most_pieces);
    if let Some(most_pieces) = known(&LOADED.read().unwrap_or_else(PoisonError::into_inner)) {
        return Ok(most_pieces);
    }
    let most_pieces = scan_folder(Path::new(folder))?;
    let mut loaded = LOADED.write().unwrap_or_else(PoisonError::into_inner);
    loaded.push(Folder { path: folder.to_owned(), most_pieces });
    let paths: Vec<&str> = loaded.iter().map(|folder| folder.path.as_str()).collect();
    let all = paths.join(&SEPARATOR.to_string());
    let all = CString::new(all).expect("a folder that can be listed has no NUL in its name");
    // SAFETY: the text ends in a NUL and is copied, and the lock keeps out every probe.
    unsafe { fathom::tb_init(all.as_ptr().cast()) };
    Ok(most_pieces)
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

fn wdl_of(position: &Position) -> Option<Verdict> {
    let Board { bitboards: [white, black, k, q, r, b, n, p], en_passant, turn } = board(position);
    let _loaded = LOADED.read().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the position is legal, the lock keeps the tables loaded, and Fathom allows this probe on many threads.
    let wdl = unsafe { fathom::tb_probe_wdl(white, black, k, q, r, b, n, p, 0, 0, en_passant, turn) };
    (wdl != fathom::TB_RESULT_FAILED).then(|| Verdict::of(wdl))
}

/// Fathom's word for each legal move: its outcome, destination, origin, promotion and distance, from the lowest bits up.
fn root_results(position: &Position) -> Option<Vec<u32>> {
    let Board { bitboards: [white, black, k, q, r, b, n, p], en_passant, turn } = board(position);
    // At 99 a mate still wins, as it does when nobody has claimed a draw.
    let clock = position.halfmove_clock().min(99).into();
    let mut results = vec![fathom::TB_RESULT_FAILED; MAX_RESULTS];
    let _alone = LOADED.write().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the position is legal, `results` has room for its moves, and the lock keeps out every other probe.
    let best = unsafe {
        fathom::tb_probe_root(white, black, k, q, r, b, n, p, clock, 0, en_passant, turn, results.as_mut_ptr())
    };
    results.retain(|&result| result != fathom::TB_RESULT_FAILED);
    (best != fathom::TB_RESULT_FAILED).then_some(results)
}
