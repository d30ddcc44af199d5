//! The table of processors, and target ids such as `gfx90a:xnack-`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use diagnostic::closest;

use super::Feature;
use super::feature::Family;

/// A processor with the features that code for it demands. `None` accepts either setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub processor: &'static Processor,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

/// One processor that LLVM knows.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Processor {
    pub name: &'static str,
    /// The low byte of a code object's `e_flags`.
    pub elf_mach: u8,
    pub(super) family: Family,
    /// For tables of encodings. Other code asks for a [`Feature`].
    pub generation: Generation,
    /// For tables of wait states.
    pub matrix: Matrix,
    pub has_xnack: bool,
    pub has_sramecc: bool,
    /// Vector registers per lane in one SIMD, at the processor's default wave size.
    pub vgpr_file: u32,
    /// The unit in which they are allocated, at the default wave size.
    pub vgpr_granule: u32,
    pub max_waves_per_simd: u32,
    /// The LDS that four SIMDs share.
    pub lds_pool_bytes: u32,
    /// The most LDS that one workgroup may take.
    pub lds_limit_bytes: u32,
    pub lds_granule_bytes: u32,
}

/// Instruction set generations, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx10_3,
    Gfx11,
    Gfx12,
    Gfx125,
}

/// Which MFMA unit a processor has, oldest first. It also names the CDNA generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Matrix {
    None,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
}

/// Why a target id was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("LLVM dropped `{0}`; use gfx942, which has the same instructions")]
    Dropped(String),
    #[error("`{0}` is older than gfx900, the first target that wavebench supports")]
    TooOld(String),
    #[error("unknown target `{name}`; {}", hint(.name))]
    Unknown { name: String },
    #[error(
        "{processor} has no feature `{feature}`; features are written `:xnack-` or `:sramecc+`"
    )]
    Feature { processor: &'static str, feature: String },
}

fn hint(name: &str) -> String {
    match closest(name, PROCESSORS.iter().map(|p| p.name)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "targets run from gfx900 to gfx1251, such as gfx942 or gfx1100".into(),
    }
}

const KIB: u32 = 1024;

const fn gcn(name: &'static str, elf_mach: u8, family: Family) -> Processor {
    Processor {
        name,
        elf_mach,
        family,
        generation: family.generation(),
        matrix: family.matrix(),
        has_xnack: true,
        has_sramecc: false,
        vgpr_file: 256,
        vgpr_granule: 4,
        max_waves_per_simd: 10,
        lds_pool_bytes: 64 * KIB,
        lds_limit_bytes: 64 * KIB,
        lds_granule_bytes: 512,
    }
}

const fn cdna(name: &'static str, elf_mach: u8, family: Family) -> Processor {
    let base = with_sramecc(gcn(name, elf_mach, family));
    Processor { vgpr_file: 512, vgpr_granule: 8, max_waves_per_simd: 8, ..base }
}

const fn rdna(name: &'static str, elf_mach: u8, family: Family, vgprs: u32) -> Processor {
    let first = matches!(family, Family::Gfx1010);
    Processor {
        has_xnack: first,
        vgpr_file: vgprs,
        vgpr_granule: if first { 8 } else { vgprs / 64 },
        max_waves_per_simd: if first { 20 } else { 16 },
        lds_pool_bytes: 128 * KIB,
        ..gcn(name, elf_mach, family)
    }
}

const fn gfx125(name: &'static str, elf_mach: u8) -> Processor {
    let base = with_sramecc(rdna(name, elf_mach, Family::Gfx1250, 1024));
    with_lds(Processor { has_xnack: true, ..base }, 320 * KIB, 2048)
}

const fn with_sramecc(base: Processor) -> Processor {
    Processor { has_sramecc: true, ..base }
}

const fn with_lds(base: Processor, bytes: u32, lds_granule_bytes: u32) -> Processor {
    Processor { lds_pool_bytes: bytes, lds_limit_bytes: bytes, lds_granule_bytes, ..base }
}

static PROCESSORS: &[Processor] = {
    use Family::{
        Gfx90a, Gfx900, Gfx908, Gfx942, Gfx950, Gfx1010, Gfx1030, Gfx1100, Gfx1150, Gfx1200,
    };
    &[
        gcn("gfx900", 0x2c, Gfx900),
        gcn("gfx902", 0x2d, Gfx900),
        gcn("gfx904", 0x2e, Gfx900),
        with_sramecc(gcn("gfx906", 0x2f, Gfx900)),
        with_sramecc(gcn("gfx908", 0x30, Gfx908)),
        gcn("gfx909", 0x31, Gfx900),
        cdna("gfx90a", 0x3f, Gfx90a),
        gcn("gfx90c", 0x32, Gfx900),
        cdna("gfx942", 0x4c, Gfx942),
        with_lds(cdna("gfx950", 0x4f, Gfx950), 160 * KIB, 1280),
        rdna("gfx1010", 0x33, Gfx1010, 1024),
        rdna("gfx1011", 0x34, Gfx1010, 1024),
        rdna("gfx1012", 0x35, Gfx1010, 1024),
        rdna("gfx1013", 0x42, Gfx1010, 1024),
        rdna("gfx1030", 0x36, Gfx1030, 1024),
        rdna("gfx1031", 0x37, Gfx1030, 1024),
        rdna("gfx1032", 0x38, Gfx1030, 1024),
        rdna("gfx1033", 0x39, Gfx1030, 1024),
        rdna("gfx1034", 0x3e, Gfx1030, 1024),
        rdna("gfx1035", 0x3d, Gfx1030, 1024),
        rdna("gfx1036", 0x45, Gfx1030, 1024),
        rdna("gfx1100", 0x41, Gfx1100, 1536),
        rdna("gfx1101", 0x46, Gfx1100, 1536),
        rdna("gfx1102", 0x47, Gfx1100, 1024),
        rdna("gfx1103", 0x44, Gfx1100, 1024),
        rdna("gfx1150", 0x43, Gfx1150, 1024),
        rdna("gfx1151", 0x4a, Gfx1150, 1536),
        rdna("gfx1152", 0x55, Gfx1150, 1024),
        rdna("gfx1153", 0x58, Gfx1150, 1024),
        rdna("gfx1200", 0x48, Gfx1200, 1536),
        rdna("gfx1201", 0x4e, Gfx1200, 1536),
        gfx125("gfx1250", 0x49),
        gfx125("gfx1251", 0x5a),
        gcn("gfx9-generic", 0x51, Gfx900),
        cdna("gfx9-4-generic", 0x5f, Gfx942),
        rdna("gfx10-1-generic", 0x52, Gfx1010, 1024),
        rdna("gfx10-3-generic", 0x53, Gfx1030, 1024),
        rdna("gfx11-generic", 0x54, Gfx1100, 1024),
        rdna("gfx12-generic", 0x59, Gfx1200, 1536),
    ]
};

impl Processor {
    /// Every supported processor.
    pub fn all() -> &'static [Processor] {
        PROCESSORS
    }

    /// Whether code for it runs on a whole family. Such code needs code object version 6.
    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// The wave size of a kernel that does not choose one.
    pub fn default_wave_size(&self) -> u32 {
        if self.has(Feature::Wave32) { 32 } else { 64 }
    }

    /// Whether it can run waves of this many lanes.
    pub fn supports_wave_size(&self, lanes: u32) -> bool {
        (lanes == 32 && self.has(Feature::Wave32)) || (lanes == 64 && self.has(Feature::Wave64))
    }

    /// How many user SGPRs the dispatcher fills.
    pub fn max_user_sgprs(&self) -> u32 {
        if self.has(Feature::WideUserSgprs) { 32 } else { 16 }
    }

    /// The last word of a buffer descriptor for raw bytes, as compilers write it.
    pub fn raw_buffer_word(&self) -> u32 {
        match self.generation {
            Generation::Gfx9 => 0x0002_0000,
            Generation::Gfx10 | Generation::Gfx10_3 => 0x3101_4000,
            Generation::Gfx11 | Generation::Gfx12 => 0x3100_4000,
            Generation::Gfx125 => 0,
        }
    }
}

impl Target {
    /// Whether its processor has a feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.processor.has(feature)
    }

    /// The target that a code object's `e_flags` name, in code object version 4 or later.
    pub fn from_elf_flags(flags: u32) -> Result<Self, TargetError> {
        let mach = flags as u8;
        let Some(processor) = PROCESSORS.iter().find(|p| p.elf_mach == mach) else {
            return Err(match mach {
                0x40 => TargetError::Dropped("gfx940".into()),
                0x4b => TargetError::Dropped("gfx941".into()),
                0x20..=0x2b | 0x3a..=0x3c => TargetError::TooOld(format!("machine {mach:#x}")),
                _ => TargetError::Unknown { name: format!("machine {mach:#x}") },
            });
        };
        let setting = |shift: u32| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
        Ok(Self { processor, xnack: setting(8), sramecc: setting(10) })
    }

    /// Whether code built for this target loads on a device that reports `device`.
    pub fn runs_on(&self, device: &Target) -> bool {
        let code = self.processor;
        let chip = device.processor;
        let family = code.generation == chip.generation
            && (code.matrix == chip.matrix
                || code.matrix == Matrix::Gfx942 && chip.matrix > code.matrix);
        let agrees = |ours: Option<bool>, theirs| ours.is_none() || ours == theirs;
        (code == chip || code.is_generic() && family)
            && agrees(self.xnack, device.xnack)
            && agrees(self.sramecc, device.sramecc)
    }
}

impl Default for Target {
    /// gfx942, the target of a source that names none on a machine with no GPU.
    fn default() -> Self {
        let processor = PROCESSORS.iter().find(|p| p.name == "gfx942").unwrap_or(&PROCESSORS[0]);
        processor.into()
    }
}

impl From<&'static Processor> for Target {
    fn from(processor: &'static Processor) -> Self {
        Self { processor, sramecc: None, xnack: None }
    }
}

impl FromStr for Target {
    type Err = TargetError;

    /// Reads a target id, with or without the triple in front.
    fn from_str(text: &str) -> Result<Self, TargetError> {
        let text = text.trim().to_lowercase();
        let mut parts = text[text.find("gfx").unwrap_or(0)..].split(':');
        let name = parts.next().unwrap_or_default();
        let Some(processor) = PROCESSORS.iter().find(|p| p.name == name) else {
            return Err(match name.strip_prefix("gfx").and_then(|n| n.parse().ok()) {
                Some(940 | 941) => TargetError::Dropped(name.into()),
                Some(600..900) => TargetError::TooOld(name.into()),
                _ => TargetError::Unknown { name: name.into() },
            });
        };
        let mut target = Target::from(processor);
        for feature in parts {
            let on = Some(feature.ends_with('+'));
            match feature {
                "xnack+" | "xnack-" if processor.has_xnack => target.xnack = on,
                "sramecc+" | "sramecc-" if processor.has_sramecc => target.sramecc = on,
                _ => {
                    return Err(TargetError::Feature {
                        processor: processor.name,
                        feature: feature.into(),
                    });
                }
            }
        }
        Ok(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut id = self.processor.name.to_owned();
        for (feature, setting) in [(":sramecc", self.sramecc), (":xnack", self.xnack)] {
            if let Some(on) = setting {
                id.extend([feature, if on { "+" } else { "-" }]);
            }
        }
        f.pad(&id)
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(id: &str) -> Target {
        id.parse().unwrap()
    }

    #[test]
    fn ids_are_read_as_people_write_them() {
        for (written, id) in [
            ("amdgcn-amd-amdhsa--gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"),
            ("amdgcn-amd-amdhsa-unknown-gfx1100", "gfx1100"),
            (" GFX942", "gfx942"),
        ] {
            assert_eq!(target(written).to_string(), id);
        }
    }

    #[test]
    fn refusals_name_the_way_forward() {
        for (id, advice) in [
            ("gfx940", "use gfx942"),
            ("gfx803", "older than gfx900"),
            ("gfx9422", "did you mean `gfx942`"),
            ("gfx1100:xnack-", "no feature `xnack-`"),
        ] {
            let message = id.parse::<Target>().unwrap_err().to_string();
            assert!(message.contains(advice), "{message}");
        }
    }

    #[test]
    fn a_stated_feature_must_equal_the_devices() {
        let device = target("gfx950:sramecc+:xnack-");
        let runs = [
            "gfx950",
            "gfx950:xnack-",
            "gfx9-4-generic",
            "gfx950:xnack+",
            "gfx942",
            "gfx9-generic",
        ]
        .map(|id| target(id).runs_on(&device));
        assert_eq!(runs, [true, true, true, false, false, false]);
    }

    #[test]
    fn elf_flags_carry_the_features() {
        assert_eq!(Target::from_elf_flags(0x54c), Ok(target("gfx942")));
        assert_eq!(Target::from_elf_flags(0xe3f), Ok(target("gfx90a:sramecc+:xnack-")));
    }
}
