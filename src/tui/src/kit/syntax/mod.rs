//! Syntax colouring, by syntect with our own grammars.
//!
//! Only the lines on screen are parsed. In these grammars nothing but a block comment or the
//! metadata carries over from one line to the next, so a plain search finds the few lines above
//! the screen that matter, and the cost of a frame does not grow with the file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ropey::Rope;
use syntect::parsing::{
    ParseState, Scope, ScopeStack, SyntaxDefinition, SyntaxSet, SyntaxSetBuilder,
};

use super::theme::Theme;

/// The assembly grammar comes first: it serves every file that no other claims.
const GRAMMARS: [&str; 3] = [
    include_str!("amdgcn.sublime-syntax"),
    include_str!("launch.sublime-syntax"),
    include_str!("c.sublime-syntax"),
];
/// The rest of a longer line is left plain.
const MAX_COLOURED_BYTES: usize = 1000;
const MAX_REMEMBERED_LINES: usize = 2000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(|| {
    let mut builder = SyntaxSetBuilder::new();
    let load = |grammar| SyntaxDefinition::load_from_str(grammar, false, None).ok();
    GRAMMARS.into_iter().filter_map(load).for_each(|syntax| builder.add(syntax));
    builder.add_plain_text_syntax();
    builder.build()
});

/// The colouring of one text.
pub struct Colouring {
    /// Each state that a line has been seen to start in. The first is that of a file's start.
    states: Vec<(ParseState, ScopeStack)>,
    /// The lines that end in another state than they start in, with that state.
    turns: Vec<(usize, usize)>,
    /// `turns` is complete for the lines before this one.
    searched: usize,
    parsed: HashMap<(usize, String), Rc<Parsed>>,
}

/// A line cut into tokens.
pub struct Parsed {
    /// Where each token ends, and its innermost scope.
    tokens: Vec<(usize, Option<Scope>)>,
    next_state: usize,
}

impl Colouring {
    /// Chooses the grammar by the file's extension.
    pub fn for_file(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let syntax = SYNTAXES.find_syntax_by_extension(&extension).or(SYNTAXES.syntaxes().first());
        let syntax = syntax.unwrap_or_else(|| SYNTAXES.find_syntax_plain_text());
        // The first line opens the grammar's own scope, so the resting state comes after one.
        let mut resting = ParseState::new(syntax);
        resting.parse_line("", &SYNTAXES).ok();
        Self {
            states: vec![(resting, ScopeStack::new())],
            turns: Vec::new(),
            searched: 0,
            parsed: HashMap::new(),
        }
    }

    /// Colours assembly that is not in a file, such as a listing.
    pub fn assembly() -> Self {
        Self::for_file(Path::new("listing.s"))
    }

    /// One line that stands by itself, coloured.
    pub fn paint(&mut self, text: &str, theme: &Theme) -> Line<'static> {
        let parsed = self.parse(0, text);
        let mut start = 0;
        let ends = parsed.tokens.iter().map(|&(end, _)| end).chain([text.len()]);
        ends.map(|end| {
            let start = std::mem::replace(&mut start, end);
            Span::styled(text[start..end].to_owned(), parsed.style_at(start, theme))
        })
        .collect()
    }

    /// Notes that the text has changed from this line on.
    pub fn forget_from(&mut self, line: usize) {
        self.searched = self.searched.min(line);
        self.turns.truncate(self.turns.partition_point(|&(turn, _)| turn < line));
    }

    /// The tokens of line `line` of `rope`, which reads `text`.
    pub fn line(&mut self, rope: &Rope, line: usize, text: &str) -> Rc<Parsed> {
        let unsearched = rope.get_lines_at(self.searched).into_iter().flatten();
        for (index, above) in (self.searched..line).zip(unsearched) {
            let state = self.state_at(index);
            let above = Cow::from(above);
            if may_turn(&above, state == 0) {
                let next_state = self.parse(state, above.trim_end()).next_state;
                self.turns.extend((next_state != state).then_some((index, next_state)));
            }
        }
        self.searched = self.searched.max(line);
        self.parse(self.state_at(line), text)
    }

    fn state_at(&self, line: usize) -> usize {
        let above = &self.turns[..self.turns.partition_point(|&(turn, _)| turn < line)];
        above.last().map_or(0, |&(_, state)| state)
    }

    fn parse(&mut self, state: usize, text: &str) -> Rc<Parsed> {
        let key = (state, text[..text.floor_char_boundary(MAX_COLOURED_BYTES)].to_owned());
        if let Some(parsed) = self.parsed.get(&key) {
            return parsed.clone();
        }
        let (mut parser, mut scopes) = self.states[state].clone();
        let mut tokens = Vec::new();
        for (at, operation) in parser.parse_line(&key.1, &SYNTAXES).unwrap_or_default() {
            tokens.push((at, scopes.as_slice().last().copied()));
            scopes.apply(&operation).ok();
        }
        tokens.push((key.1.len(), scopes.as_slice().last().copied()));
        // A comment may well close in the part of a long line that was not read.
        let was_cut = key.1.len() < text.len();
        let next_state = if was_cut { 0 } else { self.number((parser, scopes)) };
        if self.parsed.len() >= MAX_REMEMBERED_LINES {
            self.parsed.clear();
        }
        self.parsed.entry(key).or_insert(Rc::new(Parsed { tokens, next_state })).clone()
    }

    fn number(&mut self, state: (ParseState, ScopeStack)) -> usize {
        self.states.iter().position(|known| *known == state).unwrap_or_else(|| {
            self.states.push(state);
            self.states.len() - 1
        })
    }
}

impl Parsed {
    /// The style of the token that holds a byte.
    pub fn style_at(&self, byte: usize, theme: &Theme) -> Style {
        self.scope_at(byte).map_or(Style::new(), |scope| theme.scope_style(scope))
    }

    /// Where the comment that ends the line starts.
    pub fn comment_start(&self) -> Option<usize> {
        let comment = Scope::new("comment").ok()?;
        let is_comment = |scope: Option<Scope>| scope.is_some_and(|it| comment.is_prefix_of(it));
        let (&(end, _), _) = self.tokens.split_last()?;
        let mut code = self.tokens.iter().filter(|token| token.0 < end && !is_comment(token.1));
        is_comment(self.scope_at(end.checked_sub(1)?))
            .then(|| code.next_back().map_or(0, |it| it.0))
    }

    fn scope_at(&self, byte: usize) -> Option<Scope> {
        self.tokens.get(self.tokens.partition_point(|&(end, _)| end <= byte))?.1
    }
}

/// What starts a comment that runs to the end of the line, in a file of this name.
pub fn comment_marker(path: &Path) -> &'static str {
    match path.extension().and_then(|it| it.to_str()) {
        Some("yaml" | "yml") => "#",
        Some("ll") => ";",
        _ => "//",
    }
}

/// Whether a line could end in another state than it starts in.
fn may_turn(line: &str, resting: bool) -> bool {
    let leaves_open = line.contains("/*") && line.rfind("/*") > line.rfind("*/");
    leaves_open || line.contains("amdgpu_metadata") || (!resting && line.contains("*/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the scope of the first `word` on the last line.
    #[track_caller]
    fn check(file: &str, text: &str, word: &str, expected: &str) {
        let (index, last) = text.lines().enumerate().last().unwrap();
        let parsed = Colouring::for_file(Path::new(file)).line(&Rope::from(text), index, last);
        let scope = parsed.scope_at(last.find(word).unwrap());
        assert_eq!(scope.map(Scope::build_string).unwrap_or_default(), expected);
    }

    #[test]
    fn words_get_their_scopes() {
        let load = "go: global_load_dword v4, my_v2, s[2:3] offset:16 ; v1";
        check("k.s", load, "go", "entity.name.label");
        check("k.s", load, "global", "support.function.memory");
        check("k.s", load, "v4", "variable.language.register.vector");
        check("k.s", load, "v2", "");
        check("k.s", load, "s[", "variable.language.register.scalar");
        check("k.s", load, "16", "constant.numeric");
        check("k.inc", load, "v1", "comment.line");
        check("k.launch.yaml", "- {type: f32}", "f32", "storage.type");
        check("k.hip", "__global__ void k()", "void", "storage.type");
    }

    #[test]
    fn blocks_carry_over_any_distance() {
        let far = "v_nop\n".repeat(3000);
        check("k.s", &format!("/* a */ /*\n{far}s_nop 1"), "s_nop", "comment.block");
        check("k.s", &format!("/*\n{far}*/\ns_nop 1"), "s_nop", "keyword.other.wait");
        check("k.s", "// /*\ns_nop 1", "s_nop", "keyword.other.wait");
        check("k.s", ".amdgpu_metadata\n  .size: 4", ".size", "entity.name.tag");
        check(
            "k.s",
            ".amdgpu_metadata\n.end_amdgpu_metadata\n.size k",
            ".size",
            "keyword.directive",
        );
    }

    #[test]
    fn an_edit_above_recolours_the_lines_below() {
        let mut colouring = Colouring::assembly();
        assert!(colouring.line(&Rope::from("/*\nx"), 1, "x").scope_at(0).is_some());
        colouring.forget_from(0);
        assert!(colouring.line(&Rope::from("/\nx"), 1, "x").scope_at(0).is_none());
    }
}
