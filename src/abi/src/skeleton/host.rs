//! The struct that a host program fills in and passes as the kernarg segment, in C and in Rust.
//!
//! Holes are spelled out as fields, so the offsets hold whatever alignment a compiler gives a type.

use super::Skeleton;
use crate::Kind;
use crate::signature::SCALARS;

/// Words that C, C++ or Rust keeps for itself.
const KEYWORDS: &str = "abstract alignas alignof and as asm async auto await become bool box break \
    case catch char class compl const constexpr continue crate default delete do double dyn else \
    enum explicit export extern false final float fn for friend gen goto if impl in inline int let \
    long loop macro match mod move mut mutable namespace new not nullptr operator or override priv \
    private protected pub public ref register requires restrict return self Self short signed \
    sizeof static struct super switch template this throw trait true try type typedef typename \
    typeof union unsafe unsigned unsized use using virtual void volatile where while xor yield";

struct Field {
    name: String,
    kind: Kind,
    offset: u32,
}

impl Skeleton {
    /// The host struct in C, which needs `<stdint.h>`.
    pub fn c_struct(&self) -> String {
        let fields = self.fields(|Field { name, kind, .. }| match kind {
            Kind::Pointer(pointee) => format!("{} *{name};", pointee.c),
            Kind::Value { scalar, lanes: 1 } => format!("{} {name};", scalar.c),
            Kind::Value { scalar, lanes } => format!("{} {name}[{lanes}];", scalar.c),
        });
        format!("struct {}_args {{\n{fields}}};\n", self.layout.name)
    }

    /// The host struct in Rust.
    pub fn rust_struct(&self) -> String {
        let fields = self.fields(|Field { name, kind, .. }| match kind {
            Kind::Pointer(pointee) => format!("pub {name}: *mut {},", pointee.rust),
            Kind::Value { scalar, lanes: 1 } => format!("pub {name}: {},", scalar.rust),
            Kind::Value { scalar, lanes } => format!("pub {name}: [{}; {lanes}],", scalar.rust),
        });
        let words = self.layout.name.split('_').filter_map(|word| word.split_at_checked(1));
        let name: String = words.map(|(first, rest)| first.to_uppercase() + rest).collect();
        format!("#[repr(C)]\npub struct {name}Args {{\n{fields}}}\n")
    }

    /// Every argument and hole in order, one to a line.
    fn fields(&self, declare: fn(&Field) -> String) -> String {
        let mut fields: Vec<Field> = self
            .args()
            .map(|(slot, kind)| Field {
                name: self.field_name(&slot.name),
                kind,
                offset: slot.bytes.start,
            })
            .collect();
        let byte = SCALARS.iter().find(|scalar| scalar.name == "u8");
        for (hole, scalar) in self.layout.padding().into_iter().zip(byte.into_iter().cycle()) {
            let kind = Kind::Value { scalar, lanes: hole.len() as u32 };
            let name = self.unused_name(format!("_pad{}", hole.start));
            fields.push(Field { name, kind, offset: hole.start });
        }
        fields.sort_by_key(|field| field.offset);
        let line =
            |field: &Field| format!("    {:28} // offset {}\n", declare(field), field.offset);
        fields.iter().map(line).collect()
    }

    fn field_name(&self, name: &str) -> String {
        let reserved = KEYWORDS.split(' ').any(|keyword| keyword == name);
        if reserved { self.unused_name(name.to_owned()) } else { name.to_owned() }
    }

    pub(super) fn unused_name(&self, mut name: String) -> String {
        while self.layout.args.iter().any(|slot| slot.name == name) {
            name.push('_');
        }
        name
    }
}
