//! The edit that supplies a missing wait.

use super::flight::Traffic;
use diagnostic::{Diagnostic, Edit};
use isa::{Counter, Processor};

/// The loosest count that is safe on each counter that needs a wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs([Option<u8>; Counter::ALL.len()]);

impl Needs {
    /// Asks for no more than `count` in flight on a counter.
    pub fn add(&mut self, counter: Counter, count: u8) {
        let known = &mut self.0[counter as usize];
        *known = Some(known.map_or(count, |known| known.min(count)));
    }

    /// Each counter that needs a wait, with its count.
    pub fn each(self) -> impl Iterator<Item = (Counter, u32)> {
        Counter::ALL.into_iter().zip(self.0).filter_map(|(it, count)| Some((it, count?.into())))
    }

    /// Higher for stricter waits.
    pub fn weight(self) -> u32 {
        self.each().map(|(_, count)| 64 - count).sum()
    }

    /// The instructions that wait for all of it.
    pub fn instructions(self, processor: &'static Processor) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for (counter, count) in self.each() {
            match lines.last_mut() {
                Some(line) if line.ends_with(')') && counter != Counter::Store => {
                    line.extend([" ", &counter.wait_operand(processor, count)]);
                }
                _ => lines.push(counter.wait(processor, count)),
            }
        }
        lines
    }

    /// Those instructions, quoted for a message.
    pub fn quoted(self, processor: &'static Processor) -> String {
        format!("`{}`", self.instructions(processor).join("` and `"))
    }

    /// Gives a finding the fix that meets these needs just before `user`: a change to the wait
    /// that is there, or else a new one.
    pub(super) fn fix(self, traffic: &Traffic, user: usize, mut finding: Diagnostic) -> Diagnostic {
        let cx = traffic.cx;
        let processor = cx.processor();
        if let [(counter, count)] = self.each().collect::<Vec<_>>()[..]
            && let Some(wait) = wait_before(traffic, user, counter)
        {
            let limit = traffic.limit(wait, counter).unwrap_or_default();
            finding = finding
                .with_related(cx.span(wait), format!("this wait, for {limit}, does not cover it"));
            let changed = change_count(traffic, wait, counter, count, &finding);
            if let Some(fixed) =
                changed.or_else(|| lower_expression(traffic, wait, counter, count, &finding))
            {
                return fixed;
            }
        }
        let title = format!("insert {}", self.quoted(processor));
        let edit = Edit::InsertBefore(self.instructions(processor).join("\n"));
        finding.with_fix(title, cx.span(user), edit)
    }
}

/// The wait on this counter that comes before `user` in its block, with no operation in between.
fn wait_before(traffic: &Traffic, user: usize, counter: Counter) -> Option<usize> {
    let cfg = traffic.cx.cfg;
    let earlier = (cfg.blocks[cfg.block_of(user)?].instructions.start..user).rev();
    let mut quiet = earlier.take_while(|&index| traffic.raises(index, counter).is_none());
    quiet.find(|&index| traffic.limit(index, counter).is_some())
}

/// A finding with the fix that changes a wait's count, if the count is written out on its line.
pub fn change_count(
    traffic: &Traffic,
    wait: usize,
    counter: Counter,
    count: u32,
    finding: &Diagnostic,
) -> Option<Diagnostic> {
    let cx = traffic.cx;
    let processor = cx.processor();
    let limit = traffic.limit(wait, counter)?;
    let [old, new] = [limit.into(), count].map(|it| counter.wait_operand(processor, it));
    let in_hex = format!("s_wait_{} {limit:#x}", counter.name(processor));
    let old = [old, in_hex].into_iter().find(|old| cx.is_written_as(wait, old))?;
    let title = format!("use {new}");
    Some(finding.clone().with_fix(title, cx.span(wait), Edit::Replace { old, new }))
}

/// A finding with the fix that subtracts from a wait's count, if that is written as an expression.
fn lower_expression(
    traffic: &Traffic,
    wait: usize,
    counter: Counter,
    count: u32,
    finding: &Diagnostic,
) -> Option<Diagnostic> {
    let cx = traffic.cx;
    let source = &cx.program.source;
    // Another expansion may give the expression another value, which could not take the subtraction.
    let span = cx.span(wait).filter(|it| source.addresses(&it.file, it.line).len() == 1)?;
    let excess =
        u32::from(traffic.limit(wait, counter)?).checked_sub(count).filter(|&it| it > 0)?;
    let pattern = counter.wait_operand(cx.processor(), 0);
    let (head, tail) = pattern.rsplit_once('0')?;
    let expression = leading_expression(source.text(&span)?.split_once(head)?.1);
    let old = format!("{head}{expression}{tail}");
    let is_one_word = expression.trim().chars().all(|c| c.is_alphanumeric() || "_.$\\".contains(c));
    let new = match is_one_word {
        true => format!("{head}{} - {excess}{tail}", expression.trim()),
        false => format!("{head}({expression}) - {excess}{tail}"),
    };
    let title = format!("use {new}");
    cx.is_written_as(wait, &old)
        .then(|| finding.clone().with_fix(title, span, Edit::Replace { old, new }))
}

/// Text up to a comment, or to a closing bracket that it did not open.
fn leading_expression(text: &str) -> &str {
    let comment = [";", "//", "/*"].iter().filter_map(|mark| text.find(mark)).min();
    let code = text[..comment.unwrap_or(text.len())].trim_end();
    let mut depth = 0;
    let end = code.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0
    });
    &code[..end.unwrap_or(code.len())]
}
