//! The names that a source gives to registers, as in `.set v_sum, 2` and `v[v_sum]`.

use std::collections::BTreeMap;

use code_object::{CodeObject, Program, SymbolKind};
use isa::Register;
use launch::literal;
use toolchain::is_name_char;

/// A name for each register that the source reaches by one, under the register's own.
pub type Names = BTreeMap<String, String>;

fn constants(object: &CodeObject) -> BTreeMap<&str, u64> {
    let constants = object.symbols.iter().filter(|it| it.kind == SymbolKind::Constant);
    constants.map(|it| (it.name.as_str(), it.address)).collect()
}

/// The value of a sum of numbers and symbols.
fn sum(text: &str, constants: &BTreeMap<&str, u64>) -> Option<u64> {
    text.split('+').try_fold(0_u64, |sum, term| {
        let number = || literal(term).map(|it| it.to_f64() as u64);
        sum.checked_add(constants.get(term.trim()).copied().or_else(number)?)
    })
}

/// `v[v_sum + 1]` as `v[3:3]`. A bare name is in the file that its first letter stands for.
pub fn resolve(text: &str, object: &CodeObject) -> Option<String> {
    let text = text.trim();
    let (file, inside) = match text.strip_suffix(']').and_then(|it| it.split_once('[')) {
        Some(parts) => parts,
        None => (text.get(..1)?, text),
    };
    let constants = constants(object);
    let (first, last) = inside.split_once(':').unwrap_or((inside, inside));
    Some(format!("{file}[{}:{}]", sum(first, &constants)?, sum(last, &constants)?))
}

/// The first name by which the source reaches each register.
pub fn of(program: &Program) -> Names {
    let constants = constants(&program.object);
    let mut names = Names::new();
    for text in program.source.files.iter().map(|file| file.text()) {
        // Looks for `FILE[NAME`, where the name is a constant and the file is `s`, `v` or `a`.
        for (at, _) in text.match_indices('[') {
            let file = text[..at].rsplit(|c| !is_name_char(c)).next().unwrap_or_default();
            let name = text[at + 1..].split(|c| !is_name_char(c)).next().unwrap_or_default();
            let register =
                constants.get(name).and_then(|it| Register::parse(&format!("{file}{it}")));
            if let Some(register) = register {
                names.entry(register.to_string()).or_insert_with(|| name.into());
            }
        }
    }
    names
}
