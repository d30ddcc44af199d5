//! Groups of mnemonics that cut across the rows of the instruction table.
//!
//! Code outside this crate asks for an [`Op`](super::Op) or a [`Class`], never for a mnemonic's text.

use super::{Action, Form, Instruction, Op, Space, VectorFunction as F};

/// Declares each class beside its mnemonics. A `*` at either end of one stands for any text.
macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident: $mnemonics:literal;)*) => {
        /// Something that is true of a few mnemonics, whether or not the table has rows for them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Class {
            $($(#[$doc])* $name,)*
        }

        const MNEMONICS: &[&str] = &[$($mnemonics,)*];
    };
}

classes! {
    /// Pads the end of the code.
    Padding: "s_code_end";
    /// Stops the wave only if bit 0 of its operand is set.
    ConditionalHalt: "s_sethalt s_setkill";
    /// May go on somewhere else than at the next instruction, by a condition or a register.
    Jump: "s_cbranch_* s_rfe* s_add_pc*";
    /// Does nothing, and is no scalar instruction.
    VectorNop: "v_nop ds_nop";
    /// Is there to fault.
    Illegal: "v_illegal";
    /// Sleeps for a constant time.
    TimedSleep: "s_sleep";
    /// Sets the wave's own priority.
    Priority: "s_setprio";
    /// Waits on one counter, of 6 bits, with the whole immediate as its count.
    WideWait: "s_wait_loadcnt s_wait_storecnt s_wait_dscnt s_waitcnt_vscnt s_wait_asynccnt s_wait_tensorcnt";
    /// Likewise, of 5 bits.
    NarrowWait: "s_wait_kmcnt";
    /// Warms a cache, so that any address is safe.
    Prefetch: "s_prefetch_*";
    /// Writes back or invalidates the scalar data cache.
    ScalarCacheControl: "s_dcache*";
    /// A branch whose distance is an operand, in bytes.
    JumpsByBytes: "s_add_pc_i64";
    /// Sets the high bits of the VGPR numbers that follow.
    SetsVgprHighBits: "s_set_vgpr_msb";
    /// Waits until the addresses of memory instructions are translated.
    WaitsForTranslation: "s_wait_xcnt";
    /// M0 chooses its registers.
    Relative: "s_movrel* v_movrel* v_swaprel*";
    /// Copies a whole VGPR.
    VectorCopy: "v_mov_b32 v_dual_mov_b32";
    /// Copies an AGPR to a VGPR.
    AccumulatorRead: "v_accvgpr_read*";
    /// Copies to an AGPR.
    AccumulatorWrite: "v_accvgpr_write*";
    /// Runs once for the wave on the vector unit, with scalar operands.
    PseudoScalar: "v_s_*";
    /// Starts an integer division, which corrects its error.
    DivisionSeed: "v_rcp_iflag_f32";
    /// A matrix product whose modifiers choose the formats of A and B.
    ChoosesFormats: "*f8f6f4";
    /// A mixed multiply-add whose narrow sources are bf16.
    MixesBf16: "v_fma_mix_f32_bf16 v_fma_mixlo_bf16 v_fma_mixhi_bf16";
    /// A buffer access whose format is in the instruction.
    TypedBuffer: "tbuffer_*";
    /// An LDS atomic whose operand is at a second address.
    SecondAddress: "*_src2_*";
}

/// A bit for each class that a mnemonic is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Classes(u32);

impl Classes {
    pub fn of(mnemonic: &str) -> Self {
        let fits = |pattern: &str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
            (Some(_), Some(_)) => mnemonic.contains(pattern.trim_matches('*')),
            (Some(end), None) => mnemonic.ends_with(end),
            (None, Some(start)) => mnemonic.starts_with(start),
            (None, None) => mnemonic == pattern,
        };
        let members = MNEMONICS.iter().enumerate().filter(|(_, row)| row.split(' ').any(fits));
        Self(members.map(|(index, _)| 1 << index).sum())
    }
}

impl Instruction {
    /// Whether its mnemonic is in a class. For a dual-issue pair, that is the first half's.
    #[inline]
    pub fn is(&self, class: Class) -> bool {
        self.classes.0 >> class as u32 & 1 != 0
    }

    /// Whether a `ds_` instruction goes to the global data share, not to LDS.
    pub fn uses_gds(&self) -> bool {
        self.text.ends_with(" gds")
    }

    /// Whether it is the message that gives the wave's VGPRs back.
    pub fn releases_vgprs(&self) -> bool {
        self.op == Op::Control(super::ControlOp::SendMessage) && self.text.contains("DEALLOC_VGPRS")
    }

    /// Whether a lane's result may come from another lane's registers.
    pub fn crosses_lanes(&self) -> bool {
        match self.op {
            Op::Vector(op) => {
                self.form == Form::Dpp
                    || op.ignores_exec()
                    || matches!(
                        op.function,
                        F::Permute16 { .. } | F::Permute64 | F::Shuffle(_) | F::SwapRows(_)
                    )
            }
            Op::Memory(op) => matches!(
                op.action,
                Action::Permute | Action::BackwardPermute { .. } | Action::Swizzle
            ),
            op => matches!(op, Op::Matrix(_)),
        }
    }

    /// Whether it reads past the caches that would hide another workgroup's store.
    pub fn is_coherent_read(&self) -> bool {
        let Op::Memory(op) = self.op else { return false };
        !self.writes.is_empty()
            && op.space != Space::Lds
            && (["glc", "sc0", "sc1"].iter().any(|flag| self.modifiers.flag(flag))
                || self.modifiers.text("scope").is_some()
                || matches!(op.action, Action::Atomic(..)))
    }
}
