//! Spares LLVM the instructions that it has already encoded, for builds that follow each keystroke.
//!
//! A source is a skeleton of labels, directives and macro calls, with plain instructions between. While
//! the skeleton stays the same, so does each symbol's value at each place in it. An instruction there
//! then has its old bytes, unless it depends on an address.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Define, Role, Source, Statement, is_name_char, words};
use code_object::{Program, SourceMap, Stretch};
use isa::Target;

/// What one whole build has taught.
#[derive(Default)]
pub struct Encodings {
    settings: Option<(Target, Vec<Define>)>,
    skeleton: Vec<String>,
    /// The bytes of instructions by their text, for each gap in the skeleton.
    gaps: Vec<FxHashMap<String, Arc<[u8]>>>,
}

/// Instructions in a row, which the assembler is given as bytes. By the index of the first.
pub type Recalled = FxHashMap<usize, Vec<Arc<[u8]>>>;

impl Encodings {
    /// Those of a program that was built from `source` with no warning.
    pub fn learn(source: &Source, defines: &[Define], program: &Program) -> Self {
        let moving = source.moving_names();
        // The assembler counts registers in these symbols as it encodes.
        let counts =
            |word: &str| word.starts_with(".amdgcn.next_free") || word.starts_with(".kernel.");
        if source.statements.iter().flat_map(|it| words(&it.code)).any(counts) {
            return Self::default();
        }
        let mut made: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for Stretch { span, addresses, .. } in &program.source.stretches {
            made.entry(span).or_default().push(addresses);
        }
        let bytes_of = |statement: &Statement| {
            let [addresses] = made.get(&source.span(statement))?[..] else { return None };
            let encoded = &program.code[program.index_of(addresses.start)?].instruction.words;
            let bytes: Arc<[u8]> = encoded.iter().flat_map(|word| word.to_le_bytes()).collect();
            let moves = depends_on(statement, &moving);
            let is_fixed = !moves && !statement.code.contains(['@', '"']);
            (is_fixed && bytes.len() as u64 == addresses.end - addresses.start).then_some(bytes)
        };
        let settings = Some((program.object.target, defines.to_vec()));
        let mut this = Self { settings, skeleton: Vec::new(), gaps: vec![Default::default()] };
        let mut lines = FxHashSet::default();
        for (statement, is_plain) in source.statements.iter().zip(source.plain_instructions()) {
            if !is_plain {
                this.skeleton.push(statement.code.clone());
                this.gaps.push(Default::default());
            } else if !lines.insert((statement.file, statement.line)) {
                // A file that is included twice has two statements on one line.
                return Self::default();
            } else if let Some(bytes) = bytes_of(statement) {
                this.gaps[this.skeleton.len()].insert(statement.code.clone(), bytes);
            }
        }
        this
    }

    /// The instructions of a source that are known, unless its skeleton or its settings are new.
    pub fn recall(&self, source: &Source, target: Target, defines: &[Define]) -> Option<Recalled> {
        self.settings.as_ref().filter(|it| it.0 == target && it.1 == defines)?;
        let mut recalled = Recalled::default();
        let mut gap = 0;
        let mut first = 0;
        for (index, (statement, is_plain)) in
            source.statements.iter().zip(source.plain_instructions()).enumerate()
        {
            if !is_plain {
                self.skeleton.get(gap).filter(|old| **old == statement.code)?;
                gap += 1;
            }
            match self.gaps[gap].get(&statement.code).filter(|_| is_plain) {
                Some(bytes) => recalled.entry(first).or_default().push(bytes.clone()),
                None => first = index + 1,
            }
        }
        (gap == self.skeleton.len()).then_some(recalled)
    }
}

/// Whether its operands have one of these names, or a numbered label such as `1b`.
fn depends_on(statement: &Statement, names: &FxHashSet<&str>) -> bool {
    let is_numbered =
        |word: &str| word.strip_suffix(['b', 'f']).is_some_and(|it| it.parse::<u32>().is_ok());
    statement.operands().split(|c| !is_name_char(c)).any(|it| names.contains(it) || is_numbered(it))
}

impl Source {
    /// For each statement, whether it is an instruction with no label, outside every macro and repeat.
    fn plain_instructions(&self) -> impl Iterator<Item = bool> {
        let macros: FxHashSet<&str> = self.find(&[".macro"]).map(Statement::first_name).collect();
        let mut depth = 0_usize;
        self.statements.iter().map(move |statement| {
            let head = statement.head();
            if head.starts_with('.') {
                depth += usize::from(statement.is(&[".macro", ".rept", ".rep", ".irp", ".irpc"]));
                depth = depth.saturating_sub(statement.is(&[".endm", ".endmacro", ".endr"]).into());
            }
            let is_instruction = head.starts_with(|c: char| c.is_ascii_alphabetic())
                && !macros.contains(head)
                && !statement.is_assignment();
            let is_bare = statement.label_text().trim().is_empty();
            is_instruction && is_bare && depth == 0 && statement.role == Role::Ordinary
        })
    }

    /// The labels, and the symbols that are set from them.
    fn moving_names(&self) -> FxHashSet<&str> {
        let mut moving: FxHashSet<&str> =
            self.statements.iter().flat_map(Statement::labels).collect();
        moving.insert(".");
        let assignments =
            Vec::from_iter(self.statements.iter().filter_map(|it| Some((it.assigned()?, it))));
        loop {
            let more =
                assignments.iter().filter(|it| !moving.contains(it.0) && depends_on(it.1, &moving));
            let more = Vec::from_iter(more.map(|it| it.0));
            if more.is_empty() {
                return moving;
            }
            moving.extend(more);
        }
    }

    /// Gives each recalled instruction its own line. The assembler had one line for a whole row.
    pub(super) fn part_recalled(&self, map: &mut SourceMap) {
        let rows = self
            .recalled
            .iter()
            .map(|(&first, row)| (self.span(&self.statements[first]), (first, row)));
        let rows: FxHashMap<_, _> = rows.collect();
        for whole in std::mem::take(&mut map.stretches) {
            let Some(&(first, row)) = rows.get(&whole.span) else {
                map.stretches.push(whole);
                continue;
            };
            let mut end = whole.addresses.start;
            for (statement, bytes) in self.statements[first..].iter().zip(row) {
                let addresses = end..end + bytes.len() as u64;
                end = addresses.end;
                map.stretches.push(Stretch {
                    addresses,
                    span: self.span(statement),
                    ..whole.clone()
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::{Job, Toolchain};

    const LINES: [&str; 9] = [
        "v_mov_b32 v[R], R",
        "s_branch top",
        "s_cbranch_scc1 1f",
        "s_mov_b32 s0, SIZE",
        "s_add_u32 s1, s1, 1234567",
        "twice 3",
        "v_mov_b33 v0, 0",
        "buffer_load_dword v1, off, s[0:3], 0 offset:4100",
        ".set R, R + 1",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_draft_is_what_a_whole_build_gives(edits in prop::collection::vec((0..12_usize, 0..12_usize), 8)) {
            let mut toolchain = Toolchain::new(Default::default());
            let mut body = [0, 1, 2, 3, 4, 8, 0, 5, 3, 4, 1, 2].map(|index| LINES[index]).to_vec();
            for (place, line) in edits {
                let text = format!(
                    ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n.set R, 1\n.macro twice n\n.rept 2\n\
                     s_nop \\n\n.endr\n.endm\ntop:\n{}\n1:\nend: s_endpgm\n.set SIZE, end - top\n",
                    body.join("\n")
                );
                let [draft, whole] = [true, false].map(|is_draft| {
                    let job = Job { path: "k.s".into(), contents: Some(text.clone().into()), is_draft, ..Job::default() };
                    let built = toolchain.build(&job, &mut || None, &Default::default());
                    let code = built.program.iter().flat_map(|program| {
                        (0..).zip(&program.code).map(|(index, it)| (it.instruction.words.clone(), program.span(index)))
                    });
                    (Vec::from_iter(code), built.diagnostics)
                });
                prop_assert_eq!(draft, whole);
                match LINES.get(line) {
                    Some(line) => body.insert(place % body.len(), line),
                    None => _ = body.remove(place % body.len()),
                }
            }
        }
    }
}
