//! How far through the caches an access goes, and what a cache instruction does to them.
//!
//! This follows the memory model in LLVM's `AMDGPUUsage`, up to the scope of one GPU.

use super::{Action, Feature, Generation, Instruction, MemoryOp, Op, Processor};

/// Those who see the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// The waves of one compute unit, which share their nearest cache.
    Unit,
    /// A workgroup that is spread over several.
    Workgroup,
    Device,
}

/// What a cache instruction does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CacheControl {
    /// Whether it concerns the scalar cache, and not the vector ones.
    pub is_scalar: bool,
    /// Whether it writes out what stores have left short of the whole device.
    pub writes_back: bool,
    /// Whether it empties the compute unit's own cache.
    pub invalidates_near: bool,
    /// Whether it empties the cache between that one and the device's, where there is one.
    pub invalidates_far: bool,
}

impl CacheControl {
    /// Whether it empties any cache.
    pub fn invalidates_any(self) -> bool {
        self.invalidates_near || self.invalidates_far
    }
}

impl Processor {
    /// The line size of the caches that vector memory instructions go through.
    pub fn cache_line_bytes(&self) -> u64 {
        if self.has(Feature::WideCacheLines) { 128 } else { 64 }
    }
}

impl Instruction {
    /// The scope that its cache policy asks for.
    fn stated_scope(&self) -> Scope {
        // With no operand before it, a policy is not among the modifiers.
        let flag = |name| self.text.split(' ').any(|word| word == name);
        let is_vector = !matches!(self.op, Op::Memory(op) if op.space.is_scalar());
        match () {
            _ if flag("sc1") || flag("scope:SCOPE_DEV") || flag("scope:SCOPE_SYS") => Scope::Device,
            _ if flag("sc0") || flag("scope:SCOPE_SE") => Scope::Workgroup,
            // On gfx10, `glc` alone passes only the nearest cache.
            _ if flag("glc") && is_vector && needs_dlc(self.processor) && !flag("dlc") => {
                Scope::Workgroup
            }
            _ if flag("glc") => Scope::Device,
            _ => Scope::Unit,
        }
    }

    /// Those with whom a load, a store or an atomic is coherent, with no cache instruction.
    pub fn scope(&self) -> Scope {
        match self.op {
            Op::Memory(MemoryOp { action: Action::Atomic(..), .. }) => Scope::Device,
            Op::Memory(MemoryOp { action: Action::Store(_), space })
                if !space.is_scalar() && !self.processor.has(Feature::ScopedStores) =>
            {
                Scope::Device
            }
            _ => self.stated_scope(),
        }
    }

    /// The modifiers that give a load or a store a scope.
    pub fn policy_for(&self, scope: Scope) -> &'static str {
        let processor = self.processor;
        let is_vector = !matches!(self.op, Op::Memory(op) if op.space.is_scalar());
        match scope == Scope::Device {
            true if processor.has(Feature::TemporalHints) => "scope:SCOPE_DEV",
            false if processor.has(Feature::TemporalHints) => "scope:SCOPE_SE",
            true if is_vector && processor.has(Feature::ScopeBits) => "sc1",
            false if is_vector && processor.has(Feature::ScopeBits) => "sc0",
            true if is_vector && needs_dlc(processor) => "glc dlc",
            _ => "glc",
        }
    }

    /// What it does to the caches, if that is all that it is for.
    pub fn cache_control(&self) -> Option<CacheControl> {
        let is_cache = matches!(self.op, Op::Memory(MemoryOp { action: Action::Cache, .. }));
        if !is_cache && !self.is(super::Class::ScalarCacheControl) {
            return None;
        }
        let scope = self.stated_scope();
        let (writes_back, invalidates_near, invalidates_far) = match &*self.mnemonic {
            "buffer_wbl2" | "global_wb" => (scope == Scope::Device, false, false),
            "buffer_inv" | "global_inv" | "global_wbinv" => {
                (false, scope >= Scope::Workgroup, scope == Scope::Device)
            }
            "buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_gl0_inv" => (false, true, false),
            "buffer_gl1_inv" => (false, false, true),
            "s_dcache_wb" | "s_dcache_wb_vol" => (true, false, false),
            "s_dcache_inv" | "s_dcache_inv_vol" => (false, true, false),
            _ => (false, false, false),
        };
        Some(CacheControl { is_scalar: !is_cache, writes_back, invalidates_near, invalidates_far })
    }
}

impl CacheControl {
    /// The instructions that do at least this on a processor.
    pub fn instructions(self, processor: &Processor) -> Vec<&'static str> {
        let Self { is_scalar, writes_back, invalidates_near, invalidates_far } = self;
        match (writes_back, invalidates_far) {
            (true, _) if is_scalar => vec!["s_dcache_wb"],
            _ if is_scalar => vec!["s_dcache_inv"],
            (true, _) => vec!["buffer_wbl2 sc1"],
            (_, true) if processor.has(Feature::ScopeBits) => vec!["buffer_inv sc1"],
            _ if processor.has(Feature::ScopeBits) => vec!["buffer_inv sc0"],
            (_, true) if processor.has(Feature::TemporalHints) => {
                vec!["global_inv scope:SCOPE_DEV"]
            }
            _ if processor.has(Feature::TemporalHints) => vec!["global_inv scope:SCOPE_SE"],
            (_, true) if invalidates_near => vec!["buffer_gl1_inv", "buffer_gl0_inv"],
            (_, true) => vec!["buffer_gl1_inv"],
            _ if processor.has(Feature::DlcBit) => vec!["buffer_gl0_inv"],
            _ => vec!["buffer_wbinvl1_vol"],
        }
    }
}

fn needs_dlc(processor: &Processor) -> bool {
    matches!(processor.generation, Generation::Gfx10 | Generation::Gfx10_3)
}
