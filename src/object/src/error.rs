//! Why bytes are not a code object that can be used.

use isa::TargetError;

/// Why bytes are not a usable code object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ObjectError {
    #[error("this is not an ELF file")]
    NotElf,
    #[error("this ELF file is not for an AMD GPU")]
    OtherMachine,
    #[error("this code object is for another runtime than HSA, such as PAL or Mesa")]
    OtherRuntime,
    #[error("this object is relocatable; link it first, as with `ld.lld -shared`")]
    Relocatable,
    #[error(
        "this is a version {0} code object, which current ROCm and LLVM no longer support; \
         build it again with `-mcode-object-version=5`"
    )]
    OldVersion(u32),
    #[error("this is a version {0} code object; wavebench reads versions 4 to 6")]
    NewVersion(u32),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error("the code object is damaged or cut short: {0}")]
    Damaged(String),
    #[error("{what} is larger than the limit of {limit_mib} MiB")]
    TooLarge { what: &'static str, limit_mib: u64 },
}

impl ObjectError {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}
