//! How one revision of a text differs from another, by lines.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use code_object::{SourceFile, SourceMap};
use diagnostic::Span;

/// Changes that lie close together, with the lines round them.
#[derive(Debug)]
pub struct Hunk<'a> {
    /// Where it starts in the new text, counted from 1.
    pub line: usize,
    /// Without their line ends.
    pub lines: Vec<(Change, &'a str)>,
}

/// What became of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Kept,
    Removed,
    Added,
}

/// The lines `old` became the lines `new`. They count from 0.
struct Replacement {
    old: Range<usize>,
    new: Range<usize>,
}

fn replacements(old: &[&str], new: &[&str]) -> Vec<Replacement> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let wide = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    diff.hunks().map(|hunk| Replacement { old: wide(hunk.before), new: wide(hunk.after) }).collect()
}

/// A unified diff, with `context` lines kept on either side of each change.
pub fn hunks<'a>(old: &'a str, new: &'a str, context: usize) -> Vec<Hunk<'a>> {
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let hunk = |group: &[Replacement]| {
        let mut lines = Vec::new();
        let mut add = |change, texts: &[&'a str]| {
            lines.extend(texts.iter().map(|text| (change, text.trim_end_matches(['\r', '\n']))));
        };
        let first = group[0].new.start.saturating_sub(context);
        let mut shown = first;
        for replacement in group {
            add(Change::Kept, &new[shown..replacement.new.start]);
            add(Change::Removed, &old[replacement.old.clone()]);
            add(Change::Added, &new[replacement.new.clone()]);
            shown = replacement.new.end;
        }
        add(Change::Kept, &new[shown..new.len().min(shown + context)]);
        Hunk { line: first + 1, lines }
    };
    let contexts_touch = |a: &Replacement, b: &Replacement| b.new.start - a.new.end <= 2 * context;
    replacements(&old, &new).chunk_by(contexts_touch).map(hunk).collect()
}

/// The runs of lines that differ, each as it was and as it is. They count from 0.
pub fn changed_lines(old: &str, new: &str) -> Vec<(Range<usize>, Range<usize>)> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    replacements(&old, &new).into_iter().map(|it| (it.old, it.new)).collect()
}

/// For each line of a file, its number in an earlier revision, unless it has changed since.
pub fn same_lines(now: &SourceFile, earlier: &SourceFile) -> Vec<Option<u32>> {
    let [old, new] = [earlier, now].map(|file| file.lines().collect::<Vec<_>>());
    let mut numbers = Vec::with_capacity(new.len());
    let mut next = 1;
    for replacement in replacements(&old, &new) {
        numbers.extend((next..=replacement.old.start as u32).map(Some));
        numbers.resize(replacement.new.end, None);
        next = replacement.old.end as u32 + 1;
    }
    numbers.extend((next..=old.len() as u32).map(Some));
    numbers
}

/// Where a line of one revision is in another. One that is gone gives way to the next.
pub fn follow_line(line: &Span, old: &SourceMap, new: &SourceMap) -> Span {
    let (Some(old), Some(new)) = (old.file(&line.file), new.file(&line.file)) else {
        return line.clone();
    };
    let [old, new] = [old, new].map(|file| file.lines().collect::<Vec<_>>());
    let index = follow_index(line.line.saturating_sub(1) as usize, &replacements(&old, &new));
    Span::line(line.file.clone(), index as u32 + 1)
}

fn follow_index(index: usize, replacements: &[Replacement]) -> usize {
    match replacements.iter().rfind(|it| it.old.start <= index) {
        None => index,
        Some(Replacement { old, new }) if index >= old.end => new.end + (index - old.end),
        // A rewritten line keeps its place among those rewritten with it.
        Some(Replacement { old, new }) => {
            new.start + (index - old.start).min(new.len().saturating_sub(1))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_whose_contexts_touch_share_a_hunk() {
        let texts = |hunk: &Hunk| (hunk.line, hunk.lines.iter().map(|it| it.1).collect::<String>());
        let found = hunks("a\nb\nc\nd\ne\nf\ng\nh\n", "A\nb\nc\ne\nf\ng\nh\ni", 1);
        let found: Vec<_> = found.iter().map(texts).collect();
        assert_eq!(found, [(1, "aAbcde".into()), (7, "hi".into())]);
        assert!(hunks("same\n", "same\n", 2).is_empty());
    }

    #[test]
    fn lines_are_followed_through_every_kind_of_change() {
        let changes = replacements(&["a", "b", "c", "d", "e", "f"], &["x", "a", "c", "D", "f"]);
        assert_eq!([0, 1, 2, 3, 4, 5].map(|at| follow_index(at, &changes)), [1, 2, 2, 3, 3, 4]);
    }
}
