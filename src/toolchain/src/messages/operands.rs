//! The mistakes that people make in an instruction, each as the change that would put it right.
//! Nothing here knows what an instruction takes: LLVM is the judge of each change.

use std::ops::Range;

use crate::assembler::Settings;
use crate::source::is_name_char;
use diagnostic::{Diagnostic, Edit, counted};
use isa::Feature;

const FILES: [(char, &str); 3] = [('v', "VGPR"), ('s', "SGPR"), ('a', "AGPR")];
const WIDTHS: [u32; 8] = [1, 2, 3, 4, 6, 8, 16, 32];
/// No instruction has half as many.
const OPERAND_LIMIT: usize = 24;
const CACHE_MODIFIERS: [&str; 9] = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th", "scope"];

/// Parts of mnemonics that were renamed from one generation to another.
const RENAMED: [(&str, &str); 15] = [
    ("_dwordx16", "_b512"),
    ("_dwordx8", "_b256"),
    ("_dwordx4", "_b128"),
    ("_dwordx3", "_b96"),
    ("_dwordx2", "_b64"),
    ("_dword", "_b32"),
    ("_ushort", "_u16"),
    ("_ubyte", "_u8"),
    ("_short", "_b16"),
    ("_byte", "_b8"),
    ("ds_read", "ds_load"),
    ("ds_write", "ds_store"),
    ("_u32", "_nc_u32"),
    ("v_addc_co", "v_add_co_ci"),
    ("v_mac_", "v_fmac_"),
];

/// Why LLVM refused an instruction.
#[derive(Clone, Debug)]
pub struct Cause {
    message: String,
    help: Option<String>,
    /// The text to replace and its replacement, where only one thing can have been meant.
    fix: Option<(String, String)>,
}

impl Cause {
    fn new(message: String) -> Self {
        Self { message, help: None, fix: None }
    }

    fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// `finding`, with this in place of LLVM's words.
    pub fn applied_to(&self, finding: Diagnostic) -> Diagnostic {
        let finding =
            Diagnostic { message: self.message.clone(), help: self.help.clone(), ..finding };
        let Some((old, new)) = self.fix.clone() else { return finding };
        let span = finding.span.clone();
        finding.with_fix(format!("write `{new}`"), span, Edit::Replace { old, new })
    }
}

/// An instruction that LLVM refused, and the changes to it so far.
struct Refused<'a> {
    code: &'a str,
    mnemonic: &'a str,
    settings: Settings,
    changes: Vec<(String, Cause)>,
}

/// Each change to an instruction, with the cause that it would show. The most likely come first.
pub fn changes(code: &str, settings: Settings) -> Vec<(String, Cause)> {
    let mnemonic = code.split_whitespace().next().unwrap_or_default();
    let (operands, modifiers) = pieces(code, mnemonic.len());
    let mut refused = Refused { code, mnemonic, settings, changes: Vec::new() };
    if operands.len() + modifiers.len() <= OPERAND_LIMIT {
        refused.rename();
        refused.align(&operands);
        refused.resize_masks(&operands);
        refused.drop_modifiers(&modifiers);
        operands.iter().for_each(|operand| refused.resize(operand));
        operands.iter().rev().for_each(|operand| refused.change_kind(operand));
        refused.drop_operands(&operands);
    }
    refused.changes
}

impl<'a> Refused<'a> {
    fn text(&self, range: &Range<usize>) -> &'a str {
        &self.code[range.clone()]
    }

    /// Adds the instruction with these parts replaced. They are in order.
    fn add(&mut self, parts: &[(Range<usize>, String)], cause: Cause) {
        let mut code = self.code.to_owned();
        parts.iter().rev().for_each(|(range, new)| code.replace_range(range.clone(), new));
        self.changes.push((code, cause));
    }

    fn rename(&mut self) {
        let Self { mnemonic, settings, .. } = *self;
        let both_ways = RENAMED.iter().flat_map(|&(old, new)| [(old, new), (new, old)]);
        for (from, to) in both_ways.filter(|(from, _)| mnemonic.contains(from)) {
            let new = mnemonic.replacen(from, to, 1);
            let message =
                format!("`{mnemonic}` is not supported on {}, which has `{new}`", settings.target);
            let fix = Some((mnemonic.into(), new.clone()));
            self.add(&[(0..mnemonic.len(), new)], Cause { fix, ..Cause::new(message) });
        }
    }

    fn align(&mut self, operands: &[Range<usize>]) {
        let target = self.settings.target;
        let aligned = |operand: &Range<usize>| {
            let (file, bounds) = register(self.text(operand)).filter(|it| it.0 != 's')?;
            let (first, last) = bounds.split_once(':')?;
            let is_even = first.trim().parse::<u32>().is_ok_and(|first| first % 2 == 0);
            let odd = format!("(({first})&1)");
            let new = format!("{file}[({first})-{odd}:({last})-{odd}]");
            (!is_even).then(|| (operand.clone(), new))
        };
        let tuples: Vec<_> = operands.iter().filter_map(aligned).collect();
        let rule = format!("tuples start on an even register on {target}");
        for tuple in &tuples {
            let message =
                format!("`{}` starts on an odd register, and {rule}", self.text(&tuple.0));
            self.add(std::slice::from_ref(tuple), Cause::new(message));
        }
        if tuples.len() > 1 {
            self.add(
                &tuples,
                Cause::new(format!("several operands start on an odd register, and {rule}")),
            );
        }
    }

    fn resize_masks(&mut self, operands: &[Range<usize>]) {
        let lanes = self.settings.wave_size;
        let resized = |operand: &Range<usize>| match (self.text(operand), lanes) {
            (mask @ ("vcc" | "exec"), 32) => Some((operand.clone(), format!("{mask}_lo"))),
            (mask @ ("vcc_lo" | "exec_lo"), 64) => Some((operand.clone(), mask.replace("_lo", ""))),
            _ => None,
        };
        let masks: Vec<_> = operands.iter().filter_map(resized).collect();
        let Some((first, new)) = masks.first() else { return };
        let message = format!("in wave{lanes} a lane mask is `{new}`, not `{}`", self.text(first));
        self.add(&masks, Cause::new(message).with_help(self.mask_help()));
    }

    fn mask_help(&self) -> String {
        let Settings { target, wave_size, .. } = self.settings;
        let size =
            format!("in wave{wave_size}, a lane mask takes {}", counted(wave_size / 32, "SGPR"));
        match target.processor.supports_wave_size(32) && target.processor.supports_wave_size(64) {
            true => format!("{size}; `.amdhsa_wavefront_size32` chooses the wave size"),
            false => size,
        }
    }

    fn drop_modifiers(&mut self, modifiers: &[Range<usize>]) {
        let Self { mnemonic, settings: Settings { target, .. }, .. } = *self;
        let name = |text: &'a str| text.split(':').next().unwrap_or_default();
        for modifier in
            modifiers.iter().filter(|it| self.code[(*it).clone()].contains(':')).collect::<Vec<_>>()
        {
            let text = self.text(modifier);
            let message = format!("`{text}` is out of range for `{mnemonic}` on {target}");
            self.add(&[(modifier.clone(), format!("{}:0", name(text)))], Cause::new(message));
        }
        let is_cache = |it: &&Range<usize>| CACHE_MODIFIERS.contains(&name(self.text(it)));
        let cache: Vec<_> = modifiers.iter().filter(is_cache).cloned().collect();
        // Another generation's cache modifiers tend to come together.
        let groups = modifiers.iter().map(std::slice::from_ref).chain([&cache[..]]);
        for group in groups.filter(|group| !group.is_empty()) {
            let names: Vec<&str> = group.iter().map(|it| name(self.text(it))).collect();
            let mut cause = Cause::new(format!(
                "`{mnemonic}` does not take `{}` here on {target}",
                names.join(" ")
            ));
            if cache.contains(&group[0]) {
                cause = cause.with_help(format!(
                    "{target}'s cache modifiers are {}",
                    self.cache_modifiers()
                ));
            }
            let parts: Vec<_> = group.iter().map(|it| (it.clone(), String::new())).collect();
            self.add(&parts, cause);
        }
    }

    fn cache_modifiers(&self) -> &'static str {
        let target = self.settings.target;
        match () {
            _ if target.has(Feature::ScopeBits) => {
                "`sc0`, `sc1` and `nt`, and `glc` for scalar memory"
            }
            _ if target.has(Feature::DlcBit) => "`glc`, `slc` and `dlc`",
            _ if target.has(Feature::TemporalHints) => "`th:` and `scope:`",
            _ => "`glc` and `slc`",
        }
    }

    fn resize(&mut self, operand: &Range<usize>) {
        let text = self.text(operand);
        let Some((file, _)) = register(text) else { return };
        let noun = FILES.iter().find(|it| it.0 == file).map_or("", |it| it.1);
        for width in WIDTHS {
            let message =
                format!("`{}` takes {} in place of `{text}`", self.mnemonic, counted(width, noun));
            let mut cause = Cause::new(message);
            let has_vectors = self.mnemonic.starts_with("v_");
            if file == 's' && has_vectors && width == self.settings.wave_size / 32 {
                cause = cause.with_help(self.mask_help());
            }
            self.add(&[(operand.clone(), format!("{file}[0:{}]", width - 1))], cause);
        }
    }

    fn change_kind(&mut self, operand: &Range<usize>) {
        let Self { mnemonic, settings: Settings { target, .. }, .. } = *self;
        let text = self.text(operand);
        if text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
            let message = format!("`{text}` does not fit in this operand of `{mnemonic}`");
            self.add(&[(operand.clone(), "0".into())], Cause::new(message));
        }
        let own_file = register(text).map(|(file, _)| file);
        for (file, noun) in FILES.into_iter().filter(|it| Some(it.0) != own_file) {
            for width in [1, 2, 4] {
                let message = format!(
                    "on {target}, `{mnemonic}` takes {} in place of `{text}`",
                    counted(width, noun)
                );
                self.add(
                    &[(operand.clone(), format!("{file}[0:{}]", width - 1))],
                    Cause::new(message),
                );
            }
        }
    }

    fn drop_operands(&mut self, operands: &[Range<usize>]) {
        let message = format!(
            "on {}, `{}` takes {}, not {}",
            self.settings.target,
            self.mnemonic,
            counted(operands.len().saturating_sub(1), "operand"),
            operands.len()
        );
        for pair in operands.windows(2) {
            self.add(&[(pair[0].end..pair[1].end, String::new())], Cause::new(message.clone()));
        }
    }
}

/// The file of a register such as `v7` or `s[a:a+1]`, and what follows it, less brackets.
fn register(text: &str) -> Option<(char, &str)> {
    let text = text.trim_start_matches('-').trim_matches('|');
    let (file, _) = FILES.into_iter().find(|(file, _)| text.starts_with(*file))?;
    let rest = &text[1..];
    let bounds = rest.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    Some((file, bounds.or(rest.parse::<u32>().is_ok().then_some(rest))?))
}

/// The places of an instruction's operands and of its modifiers, from the byte at `start`.
fn pieces(code: &str, start: usize) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let mut operands: Vec<Range<usize>> = Vec::new();
    let mut modifiers: Vec<Range<usize>> = Vec::new();
    let mut depth = 0;
    let mut last = ',';
    let mut is_spaced = false;
    for (at, c) in code.char_indices().skip_while(|&(at, _)| at < start) {
        if c.is_whitespace() {
            is_spaced = true;
            continue;
        }
        // A modifier starts with a letter, after a space that no operator or comma precedes.
        let has_ended = is_name_char(last) || matches!(last, ')' | ']' | '|');
        let own = at..at + c.len_utf8();
        if depth == 0 && c == ',' {
        } else if depth == 0 && last == ',' && modifiers.is_empty() {
            operands.push(own);
        } else if depth == 0 && is_spaced && has_ended && c.is_ascii_lowercase() {
            modifiers.push(own);
        } else if let Some(piece) = modifiers.last_mut().or(operands.last_mut()) {
            piece.end = own.end;
        }
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        last = c;
        is_spaced = false;
    }
    (operands, modifiers)
}
