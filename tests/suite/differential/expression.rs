//! Random expressions, from the patterns in operations.txt.

use std::sync::LazyLock;

use super::program::Generator;
use super::values::{Kind, Ty};

/// For each type, the patterns that give it.
static PATTERNS: LazyLock<Vec<(Ty, Vec<&str>)>> = LazyLock::new(|| {
    let lines = include_str!("operations.txt").lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<_> = lines.filter_map(|line| line.split_once(" | ")).collect();
    let fitting = |ty: Ty| {
        let fits = |classes: &str| classes.split_whitespace().all(|class| ty.is(class));
        rows.iter().filter(|row| fits(row.0)).map(|row| row.1).collect()
    };
    Ty::all().map(|ty| (ty, fitting(ty))).collect()
});

impl Generator {
    /// An expression with no side effect, nested at most `depth` deep.
    pub fn expression(&mut self, ty: Ty, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        if self.random.one_in(12)
            && let Some(call) = self.call(ty)
        {
            return call;
        }
        let (_, patterns) = PATTERNS.iter().find(|(of, _)| *of == ty).unwrap();
        let pattern = self.random.pick(patterns).unwrap();
        format!("({ty})({})", self.fill(pattern, ty, depth - 1))
    }

    /// Fills in a pattern, with expressions at most `depth` deep.
    pub fn fill(&mut self, pattern: &str, ty: Ty, depth: u32) -> String {
        let parts = pattern.split(['«', '»']).enumerate();
        parts
            .map(|(at, part)| if at % 2 == 0 { part.into() } else { self.hole(part, ty, depth) })
            .collect()
    }

    fn hole(&mut self, hole: &str, ty: Ty, depth: u32) -> String {
        if let Some((low, high)) = hole.split_once("..") {
            let [low, high] = [low, high].map(|bound| bound.parse::<u32>().unwrap());
            return (low + self.random.below(high - low + 1)).to_string();
        }
        let of = match hole {
            "T" => return ty.to_string(),
            "U" => return ty.unsigned().to_string(),
            "B" => return ty.bits.to_string(),
            "cast" => return if ty.lanes == 1 { "cast" } else { "cast_each" }.into(),
            "constant" => return self.random.constant(ty),
            "test" => return self.test(depth),
            _ if hole.contains('|') => return self.random.pick(hole.split('|')).unwrap().into(),
            "" => ty,
            "element" => ty.element(),
            "as float" => Ty { kind: Kind::Float, ..ty },
            "vector" => self.random.ty(|it| it.lanes > 1 && it.element() == ty),
            "integer" | "float" => self.random.ty(|it| it.is(hole) && it.lanes == ty.lanes),
            "same size" => {
                self.random.ty(|it| !it.is_float() && it.bits * it.lanes == ty.bits * ty.lanes)
            }
            name => Ty::named(name).unwrap_or_else(|| panic!("«{name}» means nothing")),
        };
        let depth = depth.saturating_sub(self.random.below(2));
        format!("({})", self.expression(of, depth))
    }

    fn test(&mut self, depth: u32) -> String {
        let ty = self.random.ty(|ty| ty.lanes == 1);
        let pattern = match self.random.below(8) {
            0 if depth > 0 => "(«test» && «test»)",
            1 if depth > 0 => "(«test» || «test»)",
            2 if ty.is_float() => "__builtin_isfpclass(«», «1..255» << 2 | «0|3»)",
            3 if ty.is_float() => "__builtin_«isunordered|islessgreater»(«», «»)",
            2 | 3 => "(«» >> «0..7» & 1)",
            4 => "(«|!»(«» «==|!=» «»))",
            _ => "(«|!»(«» «<|<=|>|>=» «»))",
        };
        self.fill(pattern, ty, depth.saturating_sub(1))
    }

    fn leaf(&mut self, ty: Ty) -> String {
        let visible = self.variables.iter().filter(|it| it.is_uniform || !self.wants_uniform);
        let choice = self.random.below(8);
        // Half the time a variable of another type will do, so that results feed one another.
        let converts =
            |from: Ty| choice < 3 && from.lanes == ty.lanes && (ty.is_float() || !from.is_float());
        match self.random.pick(visible.filter(|it| it.ty == ty || converts(it.ty))).cloned() {
            _ if choice == 7 => self.random.constant(ty),
            Some(variable) if choice < 6 => {
                let place = self.place(&variable);
                if variable.ty == ty {
                    place
                } else {
                    self.fill(&format!("«cast»(«T», {place})"), ty, 0)
                }
            }
            _ => {
                let index =
                    if self.wants_uniform || self.random.one_in(6) { "group" } else { "id" };
                format!("input({ty}, {}s, {index} + {})", ty.element(), self.random.below(64))
            }
        }
    }

    /// A call of one of the program's functions, or of one of two through a pointer.
    fn call(&mut self, ty: Ty) -> Option<String> {
        let fitting = self.functions.iter().filter(|it| it.result.lanes == ty.lanes);
        let usable =
            fitting.filter(|it| !self.wants_uniform && (ty.is_float() || !it.result.is_float()));
        let call = self.random.pick(usable)?.call.clone();
        Some(self.fill(&format!("«cast»(«T», {call})"), ty, 0))
    }
}
