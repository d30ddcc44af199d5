//! Runs small kernels for unit tests.
//!
//! A kernel starts with the address of a buffer `data` in `s[0:1]`. Byte `n` of its 1024 is
//! `n % 256`. A line may end in `//=` and what must hold after wave 0 of workgroup 0 last ran it:
//!
//! | Written | Means |
//! |---|---|
//! | `s4=0x10`, `s[4:5]=-1`, `scc=1`, `exec=3` | a scalar register or pair |
//! | `v1=1,2,3`, `v1@32=1.5` | a vector register, from lane 0 or from the lane named |
//! | `data@8=1,2` | dwords of the buffer from byte 8 on |
//! | `?` as a value | nothing has written it |

#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::memory::{Memory, NewRegion, Region, RegionKind};
use crate::run::{Context, Module, Observer, Packet, Workgroup, run_grid};
use crate::state::{Scalar, UNDEFINED, Wave, low_bits, row};
use base::Cancel;
use code_object::Program;
use dispatch::{Buffer, Dispatch, Element, End, Entry, Options, Outcome};
use isa::{Instruction, Register};
use toolchain::testing::{assemble, kernel_with};

/// A kernel and its launch.
pub struct Case {
    pub program: Program,
    pub dispatch: Dispatch,
    pub options: Options,
    pub source: String,
}

/// Runs one wave of `body` and checks its `//=` comments. A target may end in ` wave64`.
#[track_caller]
pub fn check(target: &str, body: &str) {
    Case::new(target, body).check();
}

impl Case {
    /// One wave of `body`, which needs no `s_endpgm`.
    pub fn new(target: &str, body: &str) -> Self {
        Self::with(target, body, "", "")
    }

    /// Like [`Self::new`], with more descriptor directives and metadata keys. If the directives
    /// enable user SGPRs, the kernel gets them as they are and must load its own pointer.
    pub fn with(target: &str, body: &str, directives: &str, keys: &str) -> Self {
        let (target, directives) = match target.strip_suffix(" wave64") {
            Some(target) => (target, format!(".amdhsa_wavefront_size32 0\n{directives}")),
            None => (target, directives.to_owned()),
        };
        let is_bare = directives.contains("user_sgpr");
        let prelude = if is_bare { "" } else { "s_load_dwordx2 s[0:1], s[0:1], 0" };
        let source =
            kernel_with(target, &format!("{prelude}\n{body}\ns_endpgm"), &directives, keys);
        let program = assemble(&source);
        let bytes = Vec::from_iter((0..1024).map(|byte| byte as u8));
        let dispatch = Dispatch {
            kernel: "k".into(),
            grid: [1; 3],
            workgroup: [program.object.kernels[0].wave_size(), 1, 1],
            kernarg: (0..64).collect(),
            buffers: vec![Buffer::new("data", Element::U32, vec![256], bytes.into())],
            pointers: vec![dispatch::Pointer {
                holder: None,
                offset: 0,
                buffer: 0,
                skipped_bytes: 0,
            }],
            ..Dispatch::default()
        };
        Self { program, dispatch, options: Options::default(), source }
    }

    /// Changes the launch's size.
    pub fn sized(mut self, grid: [u32; 3], workgroup: [u32; 3]) -> Self {
        self.dispatch.grid = grid;
        self.dispatch.workgroup = workgroup;
        self
    }

    pub fn context(&self) -> Context<'_> {
        Context::new(&self.program, &self.dispatch, &self.options).unwrap()
    }

    /// Runs it with nobody watching.
    pub fn run(&self) -> Outcome {
        assert!(!self.options.sanitize, "nothing here would watch it");
        match Context::new(&self.program, &self.dispatch, &self.options) {
            Ok(context) => {
                let cancel = Cancel::default();
                let (run, ()) = run_grid(&context, &self.options, &cancel, &mut |_| {}, || ());
                context.finish(run.outcome)
            }
            Err(refusal) => Outcome::stopped(End::Unsupported, refusal.finding("k")),
        }
    }

    /// The text of a line of the source, without its comment.
    pub fn line(&self, number: u32) -> &str {
        let line = self.source.lines().nth(number as usize - 1).unwrap();
        line.split("//").next().unwrap().trim()
    }

    /// Checks the `//=` comments against wave 0 of workgroup 0.
    #[track_caller]
    pub fn check(&self) {
        self.check_wave(0, 0);
    }

    /// Checks the `//=` comments against one wave, running only its workgroup.
    #[track_caller]
    pub fn check_wave(&self, workgroup: u64, wave: u32) {
        let context = self.context();
        let lines = (1..).zip(self.source.lines());
        let claims = lines.filter_map(|(number, line)| {
            Some((number, (line.split_once("//=")?.1, vec!["it never ran".to_owned()])))
        });
        let mut checker = Checker { context: &context, wave, claims: claims.collect() };
        assert!(!checker.claims.is_empty(), "the kernel expects nothing");
        let mut workgroup = Workgroup::new(&context, workgroup, &mut checker);
        while !workgroup.is_finished() {
            assert!(workgroup.steps() < 100_000, "the kernel does not end");
            if let Err(fault) = workgroup.step(&context, &mut checker) {
                panic!("{:#?}", fault.diagnostic(&context));
            }
        }
        let failures = checker.claims.iter().flat_map(|(&line, (_, failures))| {
            failures.iter().map(move |failure| format!("\n{}: {failure}", self.line(line)))
        });
        let failures: String = failures.collect();
        assert!(failures.is_empty(), "on {}:{failures}", self.program.object.target);
    }
}

/// An address space that lasts, with a case's program loaded in it as a runtime would load it.
pub struct Loaded {
    pub memory: Memory,
    pub module: Module,
    /// For one wave, until a test changes it.
    pub packet: Packet,
}

impl Loaded {
    /// Where the kernel's first argument points. Nothing is mapped there yet.
    pub const DATA: u64 = 0x7f12_3450_0000;

    pub fn new(case: &Case) -> Self {
        const IMAGE: u64 = 0x7f12_0000_0000;
        const POOL: u64 = 0x7f12_1000_0000;
        let object = &case.program.object;
        let mut memory = Memory::default();
        let mut map = |base, name, bytes: Vec<u8>| {
            memory.map(base, NewRegion::holding(RegionKind::Allocation, name, bytes)).unwrap();
        };
        map(IMAGE, "the image", object.image(IMAGE).unwrap());
        map(POOL, "the pool", [&[0; 256][..], &Self::DATA.to_le_bytes(), &[0; 56]].concat());
        let packet = Packet {
            descriptor: IMAGE + object.kernels[0].descriptor_address,
            kernarg: POOL + 256,
            grid: case.dispatch.workgroup,
            workgroup: case.dispatch.workgroup,
            lds_bytes: object.kernels[0].lds_bytes(),
            ..Packet::default()
        };
        Self { memory, module: Module::new(case.program.clone().into(), IMAGE), packet }
    }

    /// Maps an allocation that holds zeros, or else is blank.
    pub fn allocate(&mut self, base: u64, bytes: u64, is_blank: bool) -> Arc<Region> {
        let name = format!("the allocation at {base:#x}");
        let zeros = NewRegion::holding(RegionKind::Allocation, name, vec![0; bytes as usize]);
        self.memory.map(base, NewRegion { is_blank, ..zeros }).unwrap()
    }

    pub fn context(&self) -> Context<'_> {
        Context::launch(&self.module, self.memory.clone(), &self.packet, Entry::Preload).unwrap()
    }
}

struct Checker<'a> {
    context: &'a Context<'a>,
    wave: u32,
    /// By line: what it claims, and how that failed when it last ran.
    claims: BTreeMap<u32, (&'a str, Vec<String>)>,
}

impl Observer for Checker<'_> {
    fn after(&mut self, wave: &Wave, pc: usize, _: &Instruction) {
        let program = self.context.program;
        let line = program.source.span(program.code[pc].address).map_or(0, |span| span.line);
        if let Some((claims, failures)) =
            self.claims.get_mut(&line).filter(|_| wave.index == self.wave)
        {
            *failures = claims
                .split_whitespace()
                .filter_map(|it| check_claim(self.context, wave, it))
                .collect();
        }
    }
}

fn check_claim(context: &Context, wave: &Wave, claim: &str) -> Option<String> {
    let (place, values) = claim.split_once('=').unwrap();
    let (name, first) =
        place.split_once('@').map_or((place, 0), |(name, at)| (name, at.parse().unwrap()));
    let register = Register::parse(name);
    let bits = register.map_or(32, |register| 32 * u32::from(register.count));
    let actual = |index: usize| match register {
        None => {
            let at = (first + 4 * index) as u64;
            let bytes = context.memory[0].contents(at..at + 4);
            u32::from_le_bytes(bytes.try_into().unwrap()).into()
        }
        Some(register) if register.is_vector() => {
            let dwords = register.each().map(|it| wave.vgpr(row(it).unwrap())[first + index]);
            dwords.zip([0, 32]).map(|(dword, shift)| u64::from(dword) << shift).sum()
        }
        Some(register) => Scalar::register(register).unwrap().value(wave),
    };
    let expected: Vec<u64> =
        values.split(',').map(|text| number(text, bits) & low_bits(bits)).collect();
    let actual: Vec<u64> = (0..expected.len()).map(actual).collect();
    (actual != expected).then(|| format!("expected {claim}, found {actual:x?} (hexadecimal)"))
}

fn number(text: &str, bits: u32) -> u64 {
    match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).unwrap(),
        None if text == "?" => UNDEFINED.into(),
        None if !text.contains('.') => text.parse::<i64>().unwrap() as u64,
        None if bits == 64 => text.parse::<f64>().unwrap().to_bits(),
        None => text.parse::<f32>().unwrap().to_bits().into(),
    }
}
