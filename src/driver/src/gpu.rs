//! The GPU that a program is shown.

use std::str::FromStr;

use isa::{Feature, Target};

/// For a processor that no model has.
const DEFAULT_COMPUTE_UNITS: u32 = 64;

/// One virtual GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// As HIP gives it to the program.
    pub name: String,
    pub target: Target,
    pub compute_units: u32,
}

/// Why there is no such virtual GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GpuError {
    #[error(transparent)]
    UnknownModel(#[from] timing::UnknownGpu),
    #[error("{0} is a family of processors; name one of them")]
    Generic(Target),
    #[error("the virtual GPU cannot be a {0} yet")]
    TooNew(Target),
}

impl Gpu {
    /// A GPU with this processor and these features.
    pub fn of(target: Target) -> Result<Self, GpuError> {
        if target.processor.is_generic() {
            return Err(GpuError::Generic(target));
        }
        if !target.has(Feature::VirtualGpu) {
            return Err(GpuError::TooNew(target));
        }
        let processor = target.processor.name;
        let model = timing::Gpu::with(target.processor);
        let compute_units = model.map_or(DEFAULT_COMPUTE_UNITS, |model| model.compute_units);
        Ok(Self { name: format!("wavebench virtual {processor}"), target, compute_units })
    }

    /// The three parts of its processor's number: gfx90a is 9, 0 and 10.
    pub(crate) fn version(&self) -> [u32; 3] {
        let digits = self.target.processor.name.trim_start_matches("gfx");
        let (major, rest) = digits.split_at(digits.len() - 2);
        let rest = u32::from_str_radix(rest, 16).unwrap_or_default();
        [major.parse().unwrap_or_default(), rest >> 4, rest & 0xf]
    }
}

impl FromStr for Gpu {
    type Err = GpuError;

    /// Reads the name of a model.
    fn from_str(name: &str) -> Result<Self, GpuError> {
        let model: timing::Gpu = name.parse()?;
        Ok(Self {
            name: format!("wavebench virtual {}", model.name),
            target: model.processor.parse().or(Err(timing::UnknownGpu))?,
            compute_units: model.compute_units,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_has_hexadecimal_minor_and_stepping() {
        let version = |id: &str| Gpu::of(id.parse().unwrap()).unwrap().version();
        assert_eq!(
            ["gfx90a", "gfx942", "gfx1201"].map(version),
            [[9, 0, 10], [9, 4, 2], [12, 0, 1]]
        );
    }

    #[test]
    fn every_model_is_of_an_emulated_target() {
        for model in timing::GPUS {
            assert!(Gpu::of(model.name.parse::<Gpu>().unwrap().target).is_ok(), "{}", model.name);
        }
    }
}
