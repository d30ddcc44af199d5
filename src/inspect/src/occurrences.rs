//! What a check has seen, counted, and gathered into one finding for each cause.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use analysis::fit_fix;
use diagnostic::{Code, Diagnostic, Edit, Origin, Severity, Site, Span, counted};
use emulator::Context;

/// The most lines that a finding lists besides its own.
const MOST_RELATED: usize = 4;

/// Just before one run of the instruction with index `pc`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub pc: usize,
    pub site: Site,
}

/// What a check has to say of a moment.
pub trait Detail {
    /// What tells two faults of one instruction apart.
    type Key: Eq + Hash;

    fn key(&self) -> Self::Key;

    /// Takes in another with the same key, which may be of the very same moment.
    fn absorb(&mut self, _later: &Self, _is_same_moment: bool) {}
}

/// One fault of one instruction: the first time that it showed, and in how many runs it did.
pub struct Occurrence<D> {
    pub at: Moment,
    pub detail: D,
    pub count: u64,
    latest: Site,
}

/// Occurrences in order of first appearance. Each workgroup hands over a dozen, mostly empty.
pub struct Occurrences<D: Detail>(Option<Box<Listed<D>>>);

struct Listed<D: Detail> {
    all: Vec<Occurrence<D>>,
    places: FxHashMap<(usize, D::Key), usize>,
}

/// Occurrences with one cause. The first is the one to show.
pub struct Cause<'a, D>(pub Vec<&'a Occurrence<D>>);

impl Moment {
    pub fn in_lanes(&self, lanes: u64) -> Self {
        Self { pc: self.pc, site: Site { lanes, ..self.site } }
    }

    /// The index of its wave.
    #[inline(always)]
    pub fn wave(&self) -> usize {
        self.site.wave as usize
    }
}

impl<D: Detail> Default for Occurrences<D> {
    fn default() -> Self {
        Self(None)
    }
}

impl<D: Detail> Occurrences<D> {
    #[cold]
    pub fn add(&mut self, at: Moment, detail: D) {
        self.insert(Occurrence { at, detail, count: 1, latest: Site { lanes: 0, ..at.site } });
    }

    /// Adds those of later workgroups.
    pub fn merge(&mut self, later: Self) {
        if let Some(later) = later.0 {
            later.all.into_iter().for_each(|occurrence| self.insert(occurrence));
        }
    }

    fn insert(&mut self, new: Occurrence<D>) {
        let empty = || Box::new(Listed { all: Vec::new(), places: FxHashMap::default() });
        let Listed { all, places } = &mut **self.0.get_or_insert_with(empty);
        let place = *places.entry((new.at.pc, new.detail.key())).or_insert(all.len());
        let Some(old) = all.get_mut(place) else { return all.push(new) };
        let is_same_moment = Site { lanes: 0, ..old.at.site } == new.latest;
        if is_same_moment {
            old.at.site.lanes |= new.at.site.lanes;
        } else if old.latest != new.latest {
            old.count += new.count;
        }
        old.detail.absorb(&new.detail, is_same_moment);
        old.latest = new.latest;
    }

    pub fn iter(&self) -> impl Iterator<Item = &Occurrence<D>> {
        self.0.iter().flat_map(|it| &it.all)
    }
}

/// A source line, which all the instructions of a macro or a `.rept` share, or else an instruction.
pub type Line = Result<Span, usize>;

/// The line of the instruction with index `pc`.
pub fn line(context: &Context, pc: usize) -> Line {
    context.program.span(pc).ok_or(pc)
}

/// Gathers the occurrences that share a link, directly or through others.
pub fn causes<'a, D, C: Eq + Hash, I: IntoIterator<Item = C>>(
    occurrences: impl Iterator<Item = &'a Occurrence<D>>,
    links_of: impl Fn(&Occurrence<D>) -> I,
) -> Vec<Cause<'a, D>> {
    let occurrences: Vec<_> = occurrences.collect();
    // Each occurrence points at an earlier one of its cause, or at itself.
    let mut links: Vec<usize> = (0..occurrences.len()).collect();
    let root = |links: &[usize], mut at: usize| {
        while links[at] != at {
            at = links[at];
        }
        at
    };
    let mut holders = FxHashMap::default();
    for (index, occurrence) in occurrences.iter().enumerate() {
        for link in links_of(occurrence) {
            let ends = [*holders.entry(link).or_insert(index), index].map(|it| root(&links, it));
            links[ends[0].max(ends[1])] = ends[0].min(ends[1]);
        }
    }
    let mut causes: Vec<_> = occurrences.iter().map(|_| Cause(Vec::new())).collect();
    for (index, occurrence) in occurrences.into_iter().enumerate() {
        causes[root(&links, index)].0.push(occurrence);
    }
    causes.retain(|cause| !cause.0.is_empty());
    causes
}

impl<'a, D> Cause<'a, D> {
    /// The occurrence to show.
    pub fn first(&self) -> &'a Occurrence<D> {
        self.0[0]
    }

    /// The finding, on the instruction of the first occurrence. `related` are the other instructions
    /// that take part in that one, and the lines of the other occurrences follow them.
    pub fn finding(
        &self,
        context: &Context,
        (severity, code): (Severity, &Code),
        message: &str,
        related: &[(usize, String)],
    ) -> Diagnostic {
        let Moment { pc, site } = self.first().at;
        let message = format!("{message} ({})", context.describe(site));
        let finding = Diagnostic::new(severity, code, Origin::Emulator, message);
        let mut finding = context.place(finding, pc, site);
        finding.count = self.0.iter().map(|occurrence| occurrence.count).sum();
        let mut lines: Vec<Span> = finding.span.iter().cloned().collect();
        let mut new_line = |pc: usize| {
            let span = context.program.span(pc).filter(|span| !lines.contains(span))?;
            lines.push(span.clone());
            Some(span)
        };
        for (pc, text) in related {
            finding = finding.with_related(new_line(*pc), text);
        }
        let others: Vec<Span> = self.0.iter().filter_map(|it| new_line(it.at.pc)).collect();
        let unlisted = others.len().saturating_sub(MOST_RELATED);
        for (number, span) in (1..=MOST_RELATED).zip(others) {
            let text = match unlisted {
                1.. if number == MOST_RELATED => {
                    format!("likewise here, and on {}", counted(unlisted, "more line"))
                }
                _ => "likewise here".into(),
            };
            finding = finding.with_related(span, text);
        }
        finding
    }

    /// Gives its finding the fix that puts lines before the instruction of the first occurrence.
    pub fn with_lines(
        &self,
        context: &Context,
        finding: Diagnostic,
        lines: &[String],
    ) -> Diagnostic {
        let first = self.first().at.pc;
        let mut copies: Vec<usize> = self.0.iter().map(|it| it.at.pc).collect();
        copies.retain(|&pc| line(context, pc) == line(context, first));
        copies.sort_unstable();
        copies.dedup();
        let title = format!("insert `{}`", lines.join("` and `"));
        let edit = Edit::InsertBefore(lines.join("\n"));
        let finding = finding.with_fix(title, context.program.span(first), edit);
        fit_fix(finding, copies.len(), context.program, &context.kernel)
    }
}

/// "byte 4" or "bytes 4 to 7".
pub fn describe_bytes([first, last]: [i64; 2]) -> String {
    if first == last { format!("byte {first}") } else { format!("bytes {first} to {last}") }
}

/// The least range that holds both.
pub fn hull(a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}
