//! Random kernels in C: statements, control flow, private arrays, calls, LDS and atomics.
//!
//! A kernel's outermost variable `vN` ends up in slot N of `out`. A slot has 16 bytes for each
//! work-item, so a mismatch at `out[i]` is in variable `i / 768`.

use std::fmt::Write;

use super::ARGUMENTS;
use super::values::{Random, Ty};

/// A C file of kernels named `p0`, `p1` and so on, which includes prelude.h.
pub struct Programs {
    pub source: String,
    /// The contents of the buffer `in`.
    pub input: Vec<u8>,
    pub count: usize,
}

/// How many outermost statements a kernel has.
const STATEMENTS: u32 = 10;
const ATOMICS: &str = "«add|sub|and|or|xor|min|max»";

#[derive(Clone)]
pub struct Variable {
    name: String,
    pub ty: Ty,
    /// The same in every work-item of a workgroup, so the compiler may keep it in SGPRs.
    pub is_uniform: bool,
    is_array: bool,
    is_assignable: bool,
}

pub struct Function {
    pub result: Ty,
    /// The pattern of a call.
    pub call: String,
}

pub struct Generator {
    pub random: Random,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub wants_uniform: bool,
    text: String,
    indent: usize,
    names: u32,
}

/// What the enclosing statements allow.
#[derive(Clone, Copy)]
struct Scope {
    nesting: u32,
    /// Whether the whole workgroup gets here together.
    is_converged: bool,
    can_break: bool,
}

impl Programs {
    pub fn generate(seed: u64, count: usize) -> Self {
        let mut generator = Generator {
            random: Random(seed),
            variables: Vec::new(),
            functions: Vec::new(),
            wants_uniform: false,
            text: String::from("#ifdef __AMDGCN__\n#include \"prelude.h\"\n#endif\n"),
            indent: 0,
            names: 0,
        };
        let input = generator.random.input();
        let table = format!("static const u64 table[16] = {{{}}};", "«constant», ".repeat(16));
        generator.line(&table, named("u64"));
        let kernels: String =
            (0..count).map(|index| generator.program(&format!("p{index}"))).collect();
        let source = format!("{}\n#define PROGRAMS {kernels}\n", generator.text);
        Self { source, input, count }
    }
}

fn named(name: &str) -> Ty {
    Ty::named(name).unwrap()
}

impl Generator {
    /// A variable, or some element of an array.
    pub fn place(&mut self, variable: &Variable) -> String {
        let Variable { name, is_array, .. } = variable;
        if !is_array {
            return name.clone();
        }
        self.fill(&format!("{name}[(input(u8, u8s, «id|id|group» + «0..63»)) % 8]"), variable.ty, 0)
    }

    /// Writes a kernel after its functions, and gives its entry in `PROGRAMS`.
    fn program(&mut self, name: &str) -> String {
        self.functions.clear();
        for index in 0..self.random.below(3) {
            self.function(&format!("{name}_f{index}"));
        }
        self.names = 0;
        self.variables = Vec::new();
        let spills = self.functions.is_empty() && self.random.one_in(2);
        let attribute = if spills { "FEW_REGISTERS " } else { "" };
        self.plain(&format!(
            "\n#undef SPACE\n#define SPACE GLOBAL\nKERNEL {attribute}void {name}(PARAMETERS) {{"
        ));
        self.plain("u32 group = group_id(), item = local_id(), id = group * GROUP + item;");
        for (ty, _) in ARGUMENTS {
            self.declare(format!("arg_{ty}"), named(ty)).is_uniform = true;
        }
        let mut stored = self.variables.len();
        for index in 1..=STATEMENTS {
            self.statement(Scope { nesting: 0, is_converged: true, can_break: false });
            if spills && index % 4 == 0 {
                self.plain("spill();");
            }
            if index == STATEMENTS || self.random.one_in(6) {
                stored = self.store(stored);
            }
        }
        if self.random.one_in(2) {
            let ty = self.atomic_type();
            let slot = self.names;
            self.line(
                &format!(
                    "if («test») atomic({ATOMICS}, DEVICE, output(«T», {slot}, «0|id % 5»), «»);"
                ),
                ty,
            );
        }
        self.plain("}");
        format!("{{{name}, {}}}, ", self.names + 1)
    }

    /// Stores the variables from `first` on. One that may yet change is stored again later.
    fn store(&mut self, first: usize) -> usize {
        let variables = self.variables[first..].to_vec();
        for variable in variables {
            let place = self.place(&variable);
            let slot = &variable.name[1..];
            let value = if variable.ty.is_float() {
                format!("bits(«U», {place})")
            } else {
                format!("as(«U», {place})")
            };
            self.line(&format!("output(«U», {slot}, id) = {value};"), variable.ty);
        }
        let changes = self.variables[first..].iter().position(|it| it.is_assignable);
        changes.map_or(self.variables.len(), |at| first + at)
    }

    fn function(&mut self, name: &str) {
        let result = self.random.ty(|_| true);
        let [a, b] = [(); 2].map(|()| self.random.ty(|_| true));
        let space = if self.random.one_in(2) { "GLOBAL " } else { "" };
        let bodies = if self.random.one_in(5) { 2 } else { 1 };
        self.plain(&format!("\n#undef SPACE\n#define SPACE {space}"));
        for body in 0..bodies {
            self.plain(&format!(
                "CALLED {result} {name}_{body}(const SPACE Input *in, u32 group, u32 id, {a} a, const {b} *b) {{"
            ));
            self.names = 0;
            self.variables = Vec::new();
            self.declare("a".into(), a).is_assignable = true;
            self.declare("(*b)".into(), b);
            for _ in 0..2 {
                self.statement(Scope { nesting: 1, is_converged: false, can_break: false });
            }
            let value = self.expression(result, 2);
            self.plain(&format!("return {value};"));
            self.plain("}");
        }
        let callee = if bodies == 1 {
            format!("{name}_0")
        } else {
            format!("(«test» ? {name}_0 : {name}_1)")
        };
        let call =
            format!("{callee}((const {space}Input *)in, group, id, «{a}», ({b}[]){{«{b}»}})");
        self.functions.push(Function { result, call });
    }

    fn statement(&mut self, scope: Scope) {
        let ty = self.random.ty(|_| true);
        let nests = scope.nesting < 2;
        match self.random.below(20) {
            0 | 1 if nests => self.branch(scope),
            2 | 3 if nests => self.repeat(scope),
            4 if nests && self.random.one_in(2) => self.switch(scope),
            5 => self.array(ty),
            6 if scope.is_converged => self.exchange(ty),
            7 if scope.is_converged => self.across_lanes(),
            8 if scope.is_converged && self.random.one_in(2) => self.combine(),
            6..9 if scope.can_break => self.line("if («test») «break|continue»;", ty),
            9..12 if scope.is_converged => {
                let value = self.uniformly(|it| it.expression(ty, 3));
                self.define(ty, &value).is_uniform = true;
            }
            _ if scope.nesting > 0 && self.assign() => {}
            _ => {
                let value = self.expression(ty, 3);
                self.define(ty, &value).is_assignable = true;
            }
        }
    }

    fn assign(&mut self) -> bool {
        let assignable = self.variables.iter().filter(|it| it.is_assignable);
        let Some(variable) = self.random.pick(assignable).cloned() else { return false };
        let place = self.place(&variable);
        let value = self.expression(variable.ty, 2);
        self.line(&format!("{place} «=|+=|-=» {value};"), variable.ty);
        true
    }

    fn block(&mut self, scope: Scope) {
        let outer = self.variables.len();
        self.statement(Scope { nesting: scope.nesting + 1, ..scope });
        self.assign();
        self.variables.truncate(outer);
    }

    fn branch(&mut self, scope: Scope) {
        let is_uniform = self.random.one_in(3);
        let test = |it: &mut Self| it.line("if («test») {", named("u32"));
        if is_uniform {
            self.uniformly(test)
        } else {
            test(self)
        }
        let scope = Scope { is_converged: scope.is_converged && is_uniform, ..scope };
        self.block(scope);
        if self.random.one_in(2) {
            self.plain("} else {");
            self.block(scope);
        }
        self.plain("}");
    }

    fn repeat(&mut self, scope: Scope) {
        let is_uniform = self.random.one_in(3);
        let counter = self.name();
        let ty = named("u32");
        let head =
            format!("for (u32 {counter} = 0, end = «» % «3..6»; {counter} < end; {counter}++) {{");
        if is_uniform {
            self.uniformly(|it| it.line(&head, ty))
        } else {
            self.line(&head, ty)
        }
        self.declare(counter, ty).is_uniform = is_uniform;
        self.block(Scope {
            is_converged: scope.is_converged && is_uniform,
            can_break: !is_uniform,
            ..scope
        });
        self.variables.pop();
        self.plain("}");
    }

    fn switch(&mut self, scope: Scope) {
        self.line("switch («» % 5) {", named("u32"));
        for label in ["case 0", "case 2: case 3", "default"] {
            self.plain(&format!("{label}: {{"));
            self.block(Scope { nesting: 2, is_converged: false, ..scope });
            self.line("}«| break;| break;»", named("u32"));
        }
        self.plain("}");
    }

    /// An array that is indexed by data, which puts it in scratch or in indexed registers.
    fn array(&mut self, ty: Ty) {
        let name = self.name();
        self.plain(&format!("{ty} {name}[8];"));
        let element = ty.element();
        self.line(
            &format!(
                "for (u32 n = 0; n < 8; n++) {name}[n] = input(«T», {element}s, id + n * «1..8»);"
            ),
            ty,
        );
        let array = self.declare(name, ty);
        array.is_array = true;
        array.is_assignable = true;
        let array = array.clone();
        let place = self.place(&array);
        self.line(&format!("{place} = «»;"), ty);
    }

    /// Passes values between work-items through LDS, by its own pointer or by a flat one.
    fn exchange(&mut self, ty: Ty) {
        let shared = format!("shared{}", self.names);
        self.plain(&format!("SHARED {ty} {shared}[2 * GROUP];"));
        self.line(&format!("{shared}[item] = «», {shared}[item + GROUP] = «»;"), ty);
        self.plain("barrier();");
        let pattern = match self.random.below(3) {
            0 => format!("(«test» ? («T» *){shared} : («T» *)in->{}s)[«u8» % GROUP]", ty.element()),
            _ => format!("{shared}[«u8» % GROUP] + {shared}[item + «1..95»]"),
        };
        let value = self.fill(&pattern, ty, 0);
        self.define(ty, &value);
        self.plain("barrier();");
    }

    /// Atomics on LDS whose order does not matter. At one address, compilers scan the wave first.
    fn combine(&mut self) {
        let ty = self.atomic_type();
        let shared = format!("shared{}", self.names);
        self.plain(&format!("SHARED {ty} {shared}[4];"));
        self.line(&format!("if (item < 4) {shared}[item] = «»;"), ty);
        self.plain("barrier();");
        self.line(
            &format!("if («test») atomic({ATOMICS}, WRKGRP, {shared}[«1|1|item % 4»], «»);"),
            ty,
        );
        self.plain("barrier();");
        self.define(ty, &format!("{shared}[item % 4]"));
        self.plain("barrier();");
    }

    fn across_lanes(&mut self) {
        let patterns = [
            "read_lane(«», «0..31»)",
            "shuffle(«», «»)",
            "swizzle(«», «0..31», «0..31», «0..31»)",
            "({ u64 votes = ballot(«test»); votes ^ votes >> 31; })",
            "dpp(«», «», «0..255», «1..15», «1..15», «0|1»)",
            "dpp(«», «», «0x100|0x110|0x120» + «1..15», «1..15», «1..15», «0|1»)",
            "dpp(0u, «», «0x140|0x141|0x103|0x111|0x128|0xb1», 15, 15, 1) «+|-|^|&» «»",
        ];
        let pattern = self.random.pick(patterns).unwrap();
        let ty = named("u32");
        let value = self.fill(pattern, ty, 1);
        self.define(ty, &value);
    }

    fn atomic_type(&mut self) -> Ty {
        self.random.ty(|ty| ty.is("i32,u32,i64,u64"))
    }

    fn uniformly<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.wants_uniform = true;
        let written = write(self);
        self.wants_uniform = false;
        written
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names - 1)
    }

    fn define(&mut self, ty: Ty, value: &str) -> &mut Variable {
        let name = self.name();
        self.plain(&format!("{ty} {name} = {value};"));
        self.declare(name, ty)
    }

    fn declare(&mut self, name: String, ty: Ty) -> &mut Variable {
        self.variables.push_mut(Variable {
            name,
            ty,
            is_uniform: false,
            is_array: false,
            is_assignable: false,
        })
    }

    fn line(&mut self, pattern: &str, ty: Ty) {
        let line = self.fill(pattern, ty, 1);
        self.plain(&line);
    }

    fn plain(&mut self, line: &str) {
        self.indent -= usize::from(line.starts_with('}'));
        writeln!(self.text, "{}{line}", "  ".repeat(self.indent)).unwrap();
        self.indent += usize::from(line.ends_with('{'));
    }
}
