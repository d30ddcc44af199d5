//! Kernel names as people read and type them.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

use super::{CodeObject, Kernel};

/// Substitutions let a short name stand for a vast one.
const DEMANGLED_LIMIT_BYTES: usize = 1 << 14;

/// The C++ name that `symbol` encodes, without its parameters, or else `symbol` itself.
pub fn demangled(symbol: &str) -> Cow<'_, str> {
    demangle(symbol, DemangleOptions::new().no_params()).map_or(symbol.into(), Cow::Owned)
}

/// The types of a C++ function's parameters, unless one has brackets or commas of its own.
pub fn parameter_types(symbol: &str) -> Option<Vec<String>> {
    let whole = demangle(symbol, DemangleOptions::new())?;
    let list = whole.strip_suffix(')')?.rsplit_once('(')?.1;
    (!list.contains(['<', ')'])).then(|| list.split(", ").map(String::from).collect())
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    struct Capped(String);
    impl std::fmt::Write for Capped {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.push_str(text);
            if self.0.len() > DEMANGLED_LIMIT_BYTES { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    // HIP marks the kernels of one translation unit with `.intern.` and a hash.
    let mangled = symbol.split('.').next().filter(|it| it.starts_with("_Z"))?;
    let mut name = Capped(String::new());
    Symbol::new(mangled).ok()?.structured_demangle(&mut name, &options.no_return_type()).ok()?;
    Some(name.0)
}

/// How well a kernel's name answers to what the user typed. The best sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameMatch {
    None,
    /// The filter is part of the symbol or of the demangled name.
    Part,
    Whole,
}

impl NameMatch {
    pub fn of(symbol: &str, filter: &str) -> Self {
        let names = [symbol.into(), demangled(symbol)];
        if names.iter().any(|name| name == filter) {
            Self::Whole
        } else if names.iter().any(|name| name.contains(filter)) {
            Self::Part
        } else {
            Self::None
        }
    }
}

impl CodeObject {
    /// The kernels of exactly that name. A demangled one can be that of several overloads.
    pub fn kernels_named(&self, name: &str) -> Vec<&Kernel> {
        let overloads = || self.kernels.iter().filter(|it| demangled(&it.name) == name).collect();
        self.kernel(name).map_or_else(overloads, |kernel| vec![kernel])
    }

    /// The kernel of that name or, failing that, those that answer best to it as a filter.
    pub fn kernels_matching(&self, filter: &str) -> Vec<&Kernel> {
        let named = self.kernels_named(filter);
        let holds = |kernel: &&Kernel| NameMatch::of(&kernel.name, filter) == NameMatch::Part;
        if named.is_empty() { self.kernels.iter().filter(holds).collect() } else { named }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_matches_either_form_of_a_name() {
        let symbol = "_ZN4blas4axpyIfEEvPT_";
        assert_eq!([demangled(symbol), demangled("i")], ["blas::axpy<float>", "i"]);
        let matches =
            [symbol, "blas::axpy<float>", "axpy<f", "gemm"].map(|it| NameMatch::of(symbol, it));
        assert_eq!(matches, [NameMatch::Whole, NameMatch::Whole, NameMatch::Part, NameMatch::None]);
    }
}
