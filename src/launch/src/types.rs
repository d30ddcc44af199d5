//! The names that a launch file gives to element types.

use super::Element;
use super::data::Wanted;
use base::yaml::Node;
use diagnostic::{Diagnostic, closest, listed};
use isa::{Feature, Processor};

/// A type as written. What `fp8` and `bf8` mean depends on the target, as it does in mnemonics.
#[derive(Clone, Copy, Debug)]
pub struct Type {
    pub(super) fnuz: Element,
    pub(super) elsewhere: Element,
}

impl From<Element> for Type {
    fn from(element: Element) -> Self {
        Self { fnuz: element, elsewhere: element }
    }
}

impl Type {
    /// Reads a type's name in any case, or the name that C, NumPy or PyTorch has for it.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace('_', "");
        let (fnuz, elsewhere) = match name.as_str() {
            "fp8" => (Element::Fp8Fnuz, Element::Fp8),
            "bf8" => (Element::Bf8Fnuz, Element::Bf8),
            _ => {
                let format = name.find("8e").map_or(&name[..], |at| &name[at + 1..]);
                let short = name.trim_end_matches('t').replace("uint", "u").replace("int", "i");
                let is_it = |known: &str| known == format || known.replace('_', "") == short;
                let mut names = Element::NAMES.iter().chain(&OTHER_TYPE_NAMES);
                let &(_, element) = names.find(|(known, _)| is_it(known))?;
                (element, element)
            }
        };
        Some(Self { fnuz, elsewhere })
    }

    pub fn on(self, processor: &Processor) -> Element {
        if processor.has(Feature::FnuzFloats) { self.fnuz } else { self.elsewhere }
    }

    /// What to ask of a data file of this type.
    pub(super) fn wanted(self, processor: &Processor, is_sized: bool) -> Wanted {
        let follows_target = self.fnuz != self.elsewhere;
        Wanted { element: self.on(processor), follows_target, is_sized }
    }

    pub fn is_float(self) -> bool {
        self.elsewhere.is_float()
    }

    pub(super) fn read(node: &Node) -> Result<Self, Diagnostic> {
        let name = node.text("type")?;
        Self::named(name).ok_or_else(|| {
            let names = Element::NAMES.map(|(name, _)| name).into_iter().chain(["fp8", "bf8"]);
            let help = match closest(name, names.clone()) {
                _ if name.contains("ptr") || name.contains('*') => {
                    "for a pointer, give the type of its elements and a `count`".into()
                }
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the types are {}", listed(names)),
            };
            node.error(format!("unknown type `{name}`")).with_help(help)
        })
    }
}

pub const OTHER_TYPE_NAMES: [(&str, Element); 24] = [
    ("half", Element::F16),
    ("fp16", Element::F16),
    ("float16", Element::F16),
    ("bfloat16", Element::Bf16),
    ("float", Element::F32),
    ("fp32", Element::F32),
    ("float32", Element::F32),
    ("double", Element::F64),
    ("fp64", Element::F64),
    ("float64", Element::F64),
    ("int", Element::I32),
    ("uint", Element::U32),
    ("e4m3", Element::Fp8),
    ("e4m3fn", Element::Fp8),
    ("e5m2", Element::Bf8),
    ("e4m3fnuz", Element::Fp8Fnuz),
    ("e5m2fnuz", Element::Bf8Fnuz),
    ("e2m1", Element::Fp4),
    ("float4_e2m1fn", Element::Fp4),
    ("e2m3", Element::Fp6),
    ("float6_e2m3fn", Element::Fp6),
    ("e3m2", Element::Bf6),
    ("float6_e3m2fn", Element::Bf6),
    ("e8m0fnu", Element::E8m0),
];
