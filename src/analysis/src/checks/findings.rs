//! Collects findings, keeping one for each cause.

use std::borrow::Cow;
use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::fit_fix;
use code_object::{Kernel, Program};
use diagnostic::{Diagnostic, Related, Span, counted};

/// What a finding says of a macro call that led to it, and of one that led to a repeat.
pub const IN_CALL: &str = "in this call";
const IN_ANOTHER_CALL: &str = "and in this call";
const MOST_RELATED: usize = 4;

/// The findings so far.
#[derive(Default)]
pub struct Findings {
    kept: Vec<Kept>,
    repeats: FxHashMap<(Cow<'static, str>, Span), usize>,
}

struct Kept {
    finding: Diagnostic,
    weight: u32,
    /// How many of its repeats asked for a fix on the same line.
    fixes_needed: usize,
}

impl Findings {
    /// Adds a finding. Those of one kind about instructions on one line, as a macro or `.rept`
    /// makes, become the most severe of them with the count of all.
    pub fn push(&mut self, finding: Diagnostic) {
        self.push_weighted(finding, 0);
    }

    /// The same, but among equally severe repeats the heaviest is kept, so that its fix serves all.
    pub fn push_weighted(&mut self, finding: Diagnostic, weight: u32) {
        self.merge(Kept { finding, weight, fixes_needed: 1 });
    }

    fn merge(&mut self, mut new: Kept) {
        let line = new.finding.span.clone().filter(|_| new.finding.address.is_some());
        let next = self.kept.len();
        let place =
            line.map(|it| *self.repeats.entry((new.finding.code.clone(), it)).or_insert(next));
        let Some(kept) = place.and_then(|place| self.kept.get_mut(place)) else {
            return self.kept.push(new);
        };
        if (new.finding.severity, Reverse(new.weight))
            < (kept.finding.severity, Reverse(kept.weight))
        {
            std::mem::swap(kept, &mut new);
        }
        if kept.fixed_line() == new.fixed_line() {
            kept.fixes_needed += new.fixes_needed;
        }
        add_repeat(&mut kept.finding, new.finding);
    }

    /// Adds a finding that is never merged with another.
    pub fn push_apart(&mut self, finding: Diagnostic) {
        self.kept.push(Kept { finding, weight: 0, fixes_needed: 1 });
    }

    /// Adds all of these findings.
    pub fn append(&mut self, other: Self) {
        other.kept.into_iter().for_each(|kept| self.merge(kept));
    }

    /// Adds the findings of one rule. On more than `most_lines` lines they show one habit, and become
    /// the first of them with the count of all and the next few lines.
    pub fn absorb(&mut self, mut other: Self, most_lines: usize) {
        let lines = other.kept.len();
        if lines <= most_lines {
            return self.append(other);
        }
        other.kept.sort_by_key(|it| it.finding.severity);
        let members = other.iter().cloned().collect();
        let mut all = other.kept.into_iter();
        let Some(Kept { finding: mut first, fixes_needed, .. }) = all.next() else { return };
        first.members = members;
        first.message += &format!(" (and likewise in {})", counted(lines - 1, "more place"));
        for (number, Kept { finding, .. }) in all.enumerate() {
            first.count += finding.count;
            first.spoils_only_data &= finding.spoils_only_data || !finding.is_error();
            first = first.with_related(finding.span.filter(|_| number < MOST_RELATED), "and here");
        }
        self.merge(Kept { finding: first, weight: 0, fixes_needed });
    }

    /// Every finding so far.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.kept.iter().map(|kept| &kept.finding)
    }

    /// The findings in order of place, each marked with its kernel.
    pub fn finish(self, program: &Program, kernel: &Kernel) -> Vec<Diagnostic> {
        let finished = |kept: Kept| Diagnostic {
            kernel: Some(kernel.name.clone()),
            ..fit_fix(kept.finding, kept.fixes_needed, program, kernel)
        };
        let mut findings: Vec<_> = self.kept.into_iter().map(finished).collect();
        findings.sort_by(|a, b| (&a.span, a.address).cmp(&(&b.span, b.address)));
        findings
    }
}

impl Kept {
    fn fixed_line(&self) -> Option<&Span> {
        self.finding.fix.as_ref().map(|fix| &fix.span)
    }
}

/// Counts a repeat, and lists the first few macro calls in which it differs.
fn add_repeat(kept: &mut Diagnostic, repeat: Diagnostic) {
    kept.count += repeat.count;
    kept.spoils_only_data &= repeat.spoils_only_data || !repeat.is_error();
    for Related { span, message } in repeat.related {
        let listed = kept.related.iter().filter(|it| it.message == IN_ANOTHER_CALL).count();
        let is_new = kept.related.iter().all(|it| it.span != span);
        if message.ends_with(IN_CALL) && is_new && listed < MOST_RELATED {
            kept.related.push(Related { span, message: IN_ANOTHER_CALL.into() });
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::checks::{testing::run, truncated};
    use toolchain::testing::kernel;

    #[test]
    fn a_fault_in_a_macro_names_each_call_that_has_it() {
        let body = ".macro rest n\ns_nop \\n\n.endm\nrest 20\nrest 1\nrest 30";
        let source = kernel("gfx942", body);
        let [finding] = run(truncated::check, &source).try_into().unwrap();
        let text = |line: u32| source.lines().nth(line as usize - 1).unwrap().trim();
        let calls: Vec<_> = finding.related.iter().map(|it| text(it.span.line)).collect();
        assert_eq!((finding.count, calls), (2, vec!["rest 20", "rest 30"]));
    }
}
