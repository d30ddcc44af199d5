//! Which device the user asks for, and which one they get.

use std::fmt;
use std::str::FromStr;

/// The value of `--device`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Choice {
    /// A GPU that matches the target, or else the emulator.
    #[default]
    Auto,
    Emu,
    /// This GPU, or the first that matches.
    Hip(Option<u32>),
    /// The emulator, and then a GPU.
    Both,
}

/// One device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Emu,
    Hip(u32),
}

impl Id {
    /// Whether it is real hardware.
    pub fn is_gpu(self) -> bool {
        self != Self::Emu
    }

    /// `emu`, or `hip:N`.
    pub fn name(self) -> String {
        Choice::from(self).to_string()
    }
}

impl From<Id> for Choice {
    fn from(id: Id) -> Self {
        match id {
            Id::Emu => Self::Emu,
            Id::Hip(ordinal) => Self::Hip(Some(ordinal)),
        }
    }
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.trim().to_lowercase().as_str() {
            "auto" => Self::Auto,
            "emu" => Self::Emu,
            "hip" => Self::Hip(None),
            "both" => Self::Both,
            other => {
                let ordinal = other.strip_prefix("hip:").and_then(|number| number.parse().ok());
                Self::Hip(Some(ordinal.ok_or("the devices are auto, emu, hip, hip:N and both")?))
            }
        })
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.pad("auto"),
            Self::Emu => f.pad("emu"),
            Self::Hip(None) => f.pad("hip"),
            Self::Hip(Some(ordinal)) => f.pad(&format!("hip:{ordinal}")),
            Self::Both => f.pad("both"),
        }
    }
}
