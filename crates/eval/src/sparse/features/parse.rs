//! Reads a program of features, by recursive descent. The language is a subset of Python's expressions.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use lojfer_rules::Role;
use lojfer_rules::text::excerpt;

use super::{FEATURE_INPUTS, MAX_FEATURES, MAX_OPERATIONS, Operand, Operation, Program, Source, Step};

/// It keeps a file's text from overflowing the stack.
const MAX_NESTING: usize = 64;
const SIDES: [&str; 2] = ["us", "them"];
const SOURCES: [(&str, Source); 8] = [
    ("pawns", Source::Role(Role::Pawn)),
    ("knights", Source::Role(Role::Knight)),
    ("bishops", Source::Role(Role::Bishop)),
    ("rooks", Source::Role(Role::Rook)),
    ("queens", Source::Role(Role::Queen)),
    ("king", Source::Role(Role::King)),
    ("pieces", Source::Pieces),
    ("attacks", Source::Attacks),
];
const METHODS: &str = "shift, fill, knight_attacks, bishop_attacks, rook_attacks, king_attacks or count";

type Combine = fn(Operand, Operand) -> Operation;
/// The loosest first.
const OPERATORS: [(&str, Combine); 3] = [("|", Operation::Or), ("^", Operation::Xor), ("&", Operation::And)];

/// Why a text is no program of features.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FeatureError(String);

type Parsed<T> = Result<T, FeatureError>;

struct Parser<'a> {
    rest: &'a str,
    operations: Vec<Operation>,
    names: HashMap<&'a str, Operand>,
    nesting: usize,
}

pub(super) fn program(text: &str) -> Parsed<Program> {
    let mut parser = Parser { rest: "", operations: Vec::new(), names: HashMap::new(), nesting: 0 };
    let mut outputs = Vec::new();
    let statements: Vec<_> = text.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty()).collect();
    for statement in &statements {
        outputs.extend(parser.statement(statement)?);
    }
    if !statements.is_empty() && !(1..=MAX_FEATURES).contains(&outputs.len()) {
        return Err(FeatureError(format!("it has {} features, and needs 1 to {MAX_FEATURES}", outputs.len())));
    }
    Ok(Program { text: statements.join("; "), operations: parser.operations, outputs })
}

impl<'a> Parser<'a> {
    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let place = if self.rest.is_empty() { "the end".to_owned() } else { format!("`{}`", excerpt(self.rest)) };
        Err(FeatureError(format!("expected {what} at {place}")))
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn require(&mut self, token: &str) -> Parsed<()> {
        if self.take(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    /// The name or the number that comes next.
    fn word(&self) -> &'a str {
        self.rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
    }

    fn number(&mut self, range: RangeInclusive<i32>) -> Parsed<i32> {
        let sign = if self.take("-") { -1 } else { 1 };
        let word = self.word();
        let Some(number) = word.parse().ok().map(|size: i32| sign * size).filter(|number| range.contains(number))
        else {
            return self.expected(&format!("a number from {} to {}", range.start(), range.end()));
        };
        self.take(word);
        Ok(number)
    }

    /// An operation that the program has already is not added again.
    fn add(&mut self, operation: Operation) -> Parsed<Operand> {
        let index = self.operations.iter().position(|known| *known == operation).unwrap_or_else(|| {
            self.operations.push(operation);
            self.operations.len() - 1
        });
        Operand::try_from(index).map_err(|_| FeatureError(format!("it has more than {MAX_OPERATIONS} operations")))
    }

    /// An assignment, or else a feature, which it returns.
    fn statement(&mut self, text: &'a str) -> Parsed<Option<Operand>> {
        self.rest = text;
        let name = self.word();
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit()) && !SIDES.contains(&name);
        let is_assignment = is_name && self.take(name) && self.take("=");
        if !is_assignment {
            self.rest = text;
        }
        let result = self.expression(0)?;
        if !self.rest.is_empty() {
            return self.expected("an operator");
        }
        if is_assignment {
            self.names.insert(name, result);
        }
        Ok((!is_assignment).then_some(result))
    }

    /// One whose operators bind at least as tightly as `OPERATORS[level]`.
    fn expression(&mut self, level: usize) -> Parsed<Operand> {
        let Some(&(token, combine)) = OPERATORS.get(level) else { return self.shifted() };
        let mut left = self.expression(level + 1)?;
        while self.take(token) {
            let right = self.expression(level + 1)?;
            left = self.add(combine(left, right))?;
        }
        Ok(left)
    }

    fn shifted(&mut self) -> Parsed<Operand> {
        let mut value = self.negated()?;
        while let Some((_, sign)) = [("<<", 1), (">>", -1)].into_iter().find(|(token, _)| self.take(token)) {
            let step = Step::of_bits(sign * self.number(0..=63)?);
            value = self.add(Operation::Shift(value, step))?;
        }
        Ok(value)
    }

    fn negated(&mut self) -> Parsed<Operand> {
        let mut is_negated = false;
        while self.take("~") {
            is_negated = !is_negated;
        }
        let mut value = self.atom()?;
        while self.take(".") {
            value = self.method(value)?;
        }
        if is_negated { self.add(Operation::Not(value)) } else { Ok(value) }
    }

    fn atom(&mut self) -> Parsed<Operand> {
        if self.take("(") {
            self.nesting += 1;
            if self.nesting > MAX_NESTING {
                return Err(FeatureError(format!("its brackets are more than {MAX_NESTING} deep")));
            }
            let inner = self.expression(0)?;
            self.nesting -= 1;
            return self.require(")").map(|()| inner);
        }
        let word = self.word();
        if let Some(whose) = SIDES.iter().position(|&side| side == word) {
            self.take(word);
            self.require(".")?;
            let Some(&(name, source)) = SOURCES.iter().find(|(name, _)| *name == self.word()) else {
                return self.expected(&format!("one of {}", SOURCES.map(|(name, _)| name).join(", ")));
            };
            self.take(name);
            return self.add(Operation::Load(whose, source));
        }
        let constant = word.strip_prefix("0x").map_or(word.parse(), |digits| u64::from_str_radix(digits, 16));
        let value = match (constant, self.names.get(word)) {
            (Ok(squares), _) => self.add(Operation::Constant(squares))?,
            (_, Some(&value)) => value,
            _ => return self.expected("`us`, `them`, a 64-bit number or a name that has been assigned"),
        };
        self.take(word);
        Ok(value)
    }

    fn method(&mut self, value: Operand) -> Parsed<Operand> {
        let operation = match self.word() {
            "shift" => Operation::Shift(value, self.call(Self::step)?),
            "fill" => Operation::Fill(value, self.call(Self::step)?),
            "count" => {
                Operation::Count(value, self.call(|parser| parser.number(1..=FEATURE_INPUTS as i32 - 1))? as u32)
            }
            "knight_attacks" => self.call(|_| Ok(Operation::Attacks(value, Role::Knight)))?,
            "bishop_attacks" => self.call(|_| Ok(Operation::Attacks(value, Role::Bishop)))?,
            "rook_attacks" => self.call(|_| Ok(Operation::Attacks(value, Role::Rook)))?,
            "king_attacks" => self.call(|_| Ok(Operation::Attacks(value, Role::King)))?,
            _ => return self.expected(METHODS),
        };
        self.add(operation)
    }

    /// A method's name, and its `arguments` in their brackets.
    fn call<T>(&mut self, arguments: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.take(self.word());
        self.require("(")?;
        let arguments = arguments(self)?;
        self.require(")").map(|()| arguments)
    }

    fn step(&mut self) -> Parsed<Step> {
        let files = self.number(-7..=7)?;
        self.require(",")?;
        Ok(Step::on_board(files, self.number(-7..=7)?))
    }
}
