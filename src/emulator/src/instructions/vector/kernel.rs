//! A meaning with the ways to run it.
//!
//! Any meaning can run lane by lane. One that kernels are made of also gets vector loops, which
//! leave to the first way the lanes and the modes that they do not cover.

use super::by_lane::{ByLane, PerLane};
use super::lane_loop::{self, FAST, FUSING, VECTOR};
use super::step::{Ports, Source, Step};
use super::value::{Kind, MAX_SOURCES, Meaning, Signature};
use crate::host::PASS;
use crate::instructions::operation::Compute;
use crate::state::{Mode, Scalar, ZERO_ROW};

#[cfg(test)]
thread_local! {
    /// Leaves out the vector loops, so that a test can compare them with the other way.
    pub static IS_BY_LANE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// A meaning, ready to be connected to registers.
pub struct Kernel {
    pub signature: Signature,
    /// Whether its loops can shape sources and results themselves.
    pub fuses: bool,
    inverts_flag: bool,
    exact: PerLane,
    directed: Option<PerLane>,
    vectorise: Option<Box<dyn FnOnce(Step, ByLane) -> Compute>>,
}

/// A kernel for an operation that is seldom used. It costs next to nothing to compile.
pub fn slow<P: 'static, M: Meaning<P>>(meaning: M) -> Kernel {
    let exact = PerLane::new(meaning);
    Kernel {
        signature: M::SIGNATURE,
        fuses: false,
        inverts_flag: false,
        exact,
        directed: None,
        vectorise: None,
    }
}

/// A kernel with one vector loop for each host.
pub fn vector<P: 'static, M: Meaning<P> + Copy>(meaning: M) -> Kernel {
    with_loops::<VECTOR, P, M>(meaning)
}

/// One with further loops for the commonest kinds of source.
pub fn fast<P: 'static, M: Meaning<P> + Copy>(meaning: M) -> Kernel {
    with_loops::<FAST, P, M>(meaning)
}

/// One with a last loop that takes in modifiers and 16-bit formats. Its values are all dwords.
pub fn fusing<P: 'static, M: Meaning<P> + Copy>(meaning: M) -> Kernel {
    with_loops::<FUSING, P, M>(meaning)
}

fn with_loops<const TIER: u8, P: 'static, M: Meaning<P> + Copy>(meaning: M) -> Kernel {
    let vectorise = move |step, by_lane| lane_loop::compile::<TIER, P, M>(step, meaning, by_lane);
    #[cfg(test)]
    if IS_BY_LANE.get() {
        return slow(meaning);
    }
    let fuses = TIER == FUSING && M::SIGNATURE.is_narrow();
    Kernel { fuses, vectorise: Some(Box::new(vectorise)), ..slow(meaning) }
}

impl Kernel {
    /// Leaves this kernel to round to nearest, and `directed` to round in the other modes.
    pub fn or_directed<P: 'static>(self, directed: impl Meaning<P>) -> Self {
        Self { directed: Some(PerLane::new(directed)), ..self }
    }

    /// Gives the whole meaning, for the lanes in which this kernel's gives [`super::value::Unless`].
    pub fn or_else<P: 'static>(self, exact: impl Meaning<P>) -> Self {
        Self { exact: PerLane::new(exact), ..self }
    }

    /// Makes a comparison give the other answer.
    pub fn opposite_if(self, inverts_flag: bool) -> Self {
        Self { inverts_flag, ..self }
    }

    pub fn connect(self, ports: &Ports, lanes: u32) -> Compute {
        let Self { signature, inverts_flag, exact, directed, vectorise, .. } = self;
        let Ports { reads, write, result, flag, enabled, .. } = *ports;
        let rounding_bits = if signature.result == Kind::F32 { 0x3 } else { 0xc };
        let directed = directed.map(|it| (rounding_bits, it));
        let usual_bits = directed.as_ref().map_or(0, |it| it.0)
            | if write.narrows { 0xc } else { 0 }
            | if signature.has(Kind::F64) { Mode::KEEP_HALF_AND_DOUBLE } else { 0 };
        let mut step = Step {
            rows: [ZERO_ROW; _],
            scalars: [Scalar::ZERO; _],
            passes: (lanes as usize / PASS) as u8,
            result,
            flag,
            enabled,
            usual_bits,
            flag_flips: u32::from(inverts_flag).wrapping_neg(),
            reads,
            write,
        };
        for (index, source) in ports.sources.iter().enumerate().take(MAX_SOURCES) {
            match *source {
                Source::Row(row) => step.rows[index] = row,
                Source::Scalar(scalar) => step.scalars[index] = scalar,
            }
        }
        let by_lane = ByLane { step, exact, directed };
        match vectorise {
            Some(vectorise) => vectorise(step, by_lane),
            None => Box::new(move |wave| by_lane.run_all(wave)),
        }
    }
}
