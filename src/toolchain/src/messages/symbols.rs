//! Finds the undefined symbol behind a complaint, and its line. LLVM seldom names both.

use object::read::elf::{ElfFile64, SectionHeader, Sym};
use object::{LittleEndian, elf};
use rustc_hash::FxHashSet;

use super::add;
use super::log::Message;
use crate::codes::UNDEFINED;
use crate::source::{Define, REPEAT_COUNT, Role, Source, Statement, words};
use code_object::{CodeObject, Relocation, SourceMap};
use diagnostic::{Code, Diagnostic, Edit, Origin, Span, closest};

pub const ABSOLUTE: Code = Code {
    name: "absolute-address",
    summary: "An instruction holds a label's address as a constant",
    explanation: "A code object can be loaded anywhere, and the loader does not patch \
        instructions. Take the address relative to the program counter: `s_getpc_b64`, then \
        `s_add_u32` with `LABEL@rel32@lo+4` and `s_addc_u32` with `LABEL@rel32@hi+12`.",
};

/// What LLVM says, with no line, of a `.size` that it cannot work out.
pub const UNKNOWN_SIZE: &str = "Size expression must be absolute";

const LE: LittleEndian = LittleEndian;
/// `R_AMDGPU_GOTPCREL32_HI` and `R_AMDGPU_REL32_HI`.
const HIGH_HALVES_OF_DISTANCES: [u32; 2] = [9, 11];
const REGISTER_NAMES: [&str; 9] =
    ["vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "scc", "null", "off"];

/// What is wrong with the relocations of an object that was linked in spite of errors.
pub fn explain(
    source: &Source,
    linked: Vec<u8>,
    map: &dyn Fn(&CodeObject) -> SourceMap,
) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    let uses = uses(&linked).unwrap_or_default();
    let map = CodeObject::parse(linked).map(|object| map(&object)).unwrap_or_default();
    let names = defined_names(source);
    // The low half of an address speaks for both.
    let uses = uses.into_iter().filter(|it| !HIGH_HALVES_OF_DISTANCES.contains(&it.kind));
    for Relocation { address, kind, symbol, symbol_address, .. } in uses {
        let name = symbol.unwrap_or_default();
        let span = map.span(address);
        let is_absolute =
            [Relocation::ABS32, Relocation::ABS32_LO, Relocation::ABS32_HI].contains(&kind);
        let finding = if symbol_address.is_none() {
            undefined(source, &names, &name, span)
        } else if is_absolute && span.is_some() {
            let message = "a label's address is not known until the code is loaded";
            Diagnostic::error(&ABSOLUTE, Origin::Assembler, message).at(span).with_help(
                "add `LABEL@rel32@lo+4` and `LABEL@rel32@hi+12` to the result of `s_getpc_b64`",
            )
        } else {
            continue;
        };
        let calls = map.macro_calls(address).into_iter();
        add(
            &mut findings,
            calls.fold(finding, |it, call| it.with_related(call, super::CALLED_HERE)),
        );
        if findings.len() == super::FINDING_LIMIT {
            break;
        }
    }
    findings
}

/// Every relocation, with `symbol_address` absent where the symbol is undefined.
fn uses(linked: &[u8]) -> Option<Vec<Relocation>> {
    let file = ElfFile64::<LittleEndian>::parse(linked).ok()?;
    let symbols = file.elf_symbol_table();
    let sections = file.elf_section_table();
    // Offsets into the debug information would pass for addresses of code.
    let patches_image = |table: &&elf::SectionHeader64<LittleEndian>| {
        let patched = sections.section(table.info_link(LE));
        patched.is_ok_and(|it| it.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0)
    };
    let tables = sections.iter().filter(patches_image).filter_map(|it| it.rela(LE, linked).ok()?);
    let entries = tables.filter(|&(_, link)| link == symbols.section()).flat_map(|(it, _)| it);
    let read = |entry: &elf::Rela64<LittleEndian>| {
        let symbol = symbols.symbols().get(entry.r_sym(LE, false) as usize)?;
        let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol).ok()?);
        let is_defined = !symbol.is_undefined(LE) || name.is_empty() || symbol.is_weak();
        Some(Relocation {
            address: entry.r_offset.get(LE),
            kind: entry.r_type(LE, false).0,
            symbol: Some(name.into()),
            symbol_address: is_defined.then(|| symbol.st_value(LE)),
            addend: 0,
        })
    };
    Some(entries.filter_map(read).collect())
}

/// The finding for `name`, at `span` or else at the first statement that mentions it.
pub fn undefined(
    source: &Source,
    names: &FxHashSet<&str>,
    name: &str,
    span: Option<Span>,
) -> Diagnostic {
    let mentions = |it: &&Statement| words(it.operands()).any(|word| word == name);
    let is_use = |it: &&Statement| !it.is(&[".globl", ".global", ".type", ".protected", ".hidden"]);
    let first_use = || Some(source.span(source.statements.iter().filter(is_use).find(mentions)?));
    let span = span.or_else(first_use);
    let digits = name.trim_start_matches(|c: char| !c.is_ascii_digit());
    let file = name.chars().next().map(|c| c.to_ascii_lowercase()).filter(|c| "vsa".contains(*c));
    let register = file.filter(|_| digits.parse::<u8>().is_ok()).map(|it| format!("{it}{digits}"));
    let mut candidates: Vec<&str> = names.iter().copied().filter(|it| *it != name).collect();
    candidates.sort_unstable();
    let candidates = candidates.into_iter().chain(register.as_deref()).chain(REGISTER_NAMES);
    let error =
        |text: String| Diagnostic::error(&UNDEFINED, Origin::Assembler, text).at(span.clone());
    if name.starts_with(".Ltmp") && first_use().is_none() {
        return error("no numeric label answers to this".into())
            .with_help("`1f` needs a `1:` below it, and `1b` one above");
    }
    // Any letter is near any other.
    match closest(name, candidates).filter(|near| name.len() > 1 || near.eq_ignore_ascii_case(name))
    {
        Some(near) => error(format!("undefined symbol `{name}`; did you mean `{near}`?")).with_fix(
            format!("write `{near}`"),
            span.clone(),
            Edit::Replace { old: name.into(), new: near.into() },
        ),
        None => error(format!("undefined symbol `{name}`"))
            .with_help(format!("define it as a label, with `.set`, or with `-D {name}=VALUE`")),
    }
}

/// The finding behind a message that comes when the object is written, and so has no line: the
/// first `.size` or descriptor directive that names something which is not defined.
pub fn unresolved(source: &Source, names: &FxHashSet<&str>, said: &str) -> Option<Diagnostic> {
    let is_suspect: fn(&&Statement) -> bool = if said.contains(UNKNOWN_SIZE) {
        |statement| statement.is(&[".size"])
    } else if said.contains("expected relocatable") || said.contains("should be resolvable") {
        |statement| statement.role == Role::Descriptor
    } else {
        return None;
    };
    source.statements.iter().filter(is_suspect).find_map(|statement| {
        let expression =
            statement.operands().trim_start_matches(|c| statement.is(&[".size"]) && c != ',');
        let is_unknown = |word: &&str| {
            let is_built_in = *word == "."
                || word.starts_with(".amdgcn.")
                || expression.contains(&format!("{word}("));
            !is_built_in && !names.contains(word) && !expression.contains('\\')
        };
        let name = words(expression).find(is_unknown)?;
        Some(undefined(source, names, name, Some(source.span(statement))))
    })
}

/// The undefined symbol behind a message that speaks only of an operand of `code`.
pub fn culprit<'a>(
    source: &Source,
    names: &FxHashSet<&str>,
    message: &Message<'a>,
    code: &'a str,
) -> Option<&'a str> {
    let is_unknown = |word: &&str| !names.contains(word) && !word.starts_with('.');
    let operands = code.split_once([' ', '\t'])?.1;
    if message.text.contains("absolute expression") {
        let column = message.place.map_or(0, |place| place.column.saturating_sub(1));
        let is_as_quoted = !message.quoted.contains('\t') && !message.quoted.contains(REPEAT_COUNT);
        let rest = message.quoted.get(column as usize..).filter(|_| is_as_quoted);
        let expression = rest.unwrap_or(operands).split([',', ';', ']']).next()?;
        // A letter alone may be a register file.
        return words(expression).filter(|it| !["v", "s", "a"].contains(it)).find(is_unknown);
    }
    let is_vague = ["invalid operand", "literal operands", "expected relocatable"];
    is_vague.iter().find(|it| message.text.starts_with(*it))?;
    // Registers and modifiers are in lower case, and their own constants follow `:` or `(`.
    let plain = operands.split('(').next()?.split(',').filter(|it| !it.contains('['));
    let name = plain
        .flat_map(|it| it.split(':').take(1).flat_map(words))
        .filter(is_unknown)
        .find(|it| it.contains(char::is_uppercase));
    name.filter(|_| !makes_names(source))
}

/// The names that the source or a `-D` defines.
pub fn known_names<'a>(source: &'a Source, defines: &'a [Define]) -> FxHashSet<&'a str> {
    let mut names = defined_names(source);
    names.extend(defines.iter().map(|(name, _)| name.as_str()));
    names
}

/// Whether a macro defines a name that it is given or pieces together.
fn makes_names(source: &Source) -> bool {
    source.statements.iter().any(|it| {
        let is_set = it.is(&[".set", ".equ", ".equiv"]);
        it.is_assignment() && it.head().contains('\\') || is_set && it.first_name().contains('\\')
    })
}

/// The names that the source defines in so many words. Macros can make more.
fn defined_names(source: &Source) -> FxHashSet<&str> {
    let mut names = FxHashSet::default();
    for statement in &source.statements {
        names.extend(statement.labels());
        if statement.is_assignment() {
            names.insert(statement.head());
        } else if statement.is(&[".set", ".equ", ".equiv"]) {
            names.insert(statement.first_name());
        }
    }
    names.retain(|name| !name.contains('\\'));
    names
}
