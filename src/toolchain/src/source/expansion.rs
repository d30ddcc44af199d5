//! Works out the least that macros and repeats expand to, so that a source which could never
//! finish is refused before LLVM spends time and memory on it.
//!
//! Whatever depends on a symbol or a condition counts as nothing, so no source is wrongly refused.

use rustc_hash::FxHashMap;

use super::{Role, Statement};

/// The most statements that a source may expand to.
pub const EXPANSION_LIMIT: u64 = 2_000_000;
/// So much of a `.fill` counts as one statement, which puts its limit near a gigabyte.
const FILL_BYTES: u64 = 512;

/// What one statement costs, if it is reached.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// The least number of statements that it expands to.
    pub statements: u64,
    /// For a repeat, the lines of its block, which LLVM copies whether or not they are assembled.
    pub block_lines: usize,
}

/// A macro, repeat or conditional that has not been closed yet.
struct Block {
    opening: usize,
    statements: u64,
}

/// The cost of each statement.
pub fn costs(statements: &[Statement]) -> Vec<Cost> {
    let mut costs = vec![Cost::default(); statements.len()];
    let mut macros: FxHashMap<&str, u64> = FxHashMap::default();
    let mut open: Vec<Block> = Vec::new();
    // One `.exitm` can cut short every block that is open around it.
    let mut last_exit = None;
    for (index, statement) in statements.iter().enumerate() {
        let head = statement.head();
        let own = if statement.role != Role::Ordinary || statement.is_assignment() {
            1
        } else if !head.starts_with('.') || macros.contains_key(head) {
            costs[index].statements = macros.get(head).copied().unwrap_or(0);
            costs[index].statements.saturating_add(1)
        } else if opens_block(statement) {
            open.push(Block { opening: index, statements: 0 });
            continue;
        } else if statement.is(&[".endr", ".endm", ".endmacro", ".endif"]) {
            let Some(Block { opening, statements: body }) = open.pop() else { continue };
            let opener = &statements[opening];
            let body = if last_exit > Some(opening) { 0 } else { body };
            if opener.is(&[".macro"]) {
                let least = macros.entry(opener.first_name()).or_insert(body);
                *least = body.min(*least);
            }
            let total = body.saturating_mul(times(opener));
            costs[opening] = Cost { statements: total, block_lines: index - opening - 1 };
            total
        } else {
            last_exit = statement.is(&[".exitm"]).then_some(index).or(last_exit);
            costs[index].statements = filled_bytes(statement) / FILL_BYTES;
            costs[index].statements + 1
        };
        if let Some(block) = open.last_mut() {
            block.statements = block.statements.saturating_add(own);
        }
    }
    costs
}

fn opens_block(statement: &Statement) -> bool {
    statement.is_conditional() || statement.is(&[".macro", ".rept", ".rep", ".irp", ".irpc"])
}

/// The least number of times that a block is assembled where it stands.
fn times(opener: &Statement) -> u64 {
    match opener.is(&[".rept", ".rep"]) {
        true => number(opener.operands()),
        false => opener.is(&[".irp", ".irpc"]).into(),
    }
}

fn filled_bytes(statement: &Statement) -> u64 {
    let mut operands = statement.operands().split(',').map(number);
    if statement.is(&[".fill"]) {
        let count = operands.next().unwrap_or(0);
        return count.saturating_mul(operands.next().unwrap_or(1).min(8));
    }
    operands.next().filter(|_| statement.is(&[".zero", ".space", ".skip"])).unwrap_or(0)
}

/// The value of a plain number, and 0 for anything else.
fn number(text: &str) -> u64 {
    let text = text.trim();
    let (digits, radix) = match text.strip_prefix("0x") {
        Some(digits) => (digits, 16),
        None => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).unwrap_or(0)
}
