//! For the work that is not a formula, the few things for which the compiler does not find the
//! host's vector instructions by itself.
//!
//! The rest of it is a plain loop over lanes, compiled once for each kind of host by
//! [`vectorised`]. Nothing here knows what an instruction means.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod bytes;
pub mod half;
mod portable;
#[cfg(test)]
mod tests;

#[cfg(target_arch = "x86_64")]
pub use avx2::Avx2;
pub use bytes::Bytes;
pub use portable::{GROUP, Group, Host, PASS, Portable, is_whole_wave};

/// Compiles a function for each kind of host, and picks one when it is called. A closure written
/// inside takes on that host's features, and so does whatever it inlines.
macro_rules! vectorised {
    ($($item:tt)*) => {
        #[multiversion::multiversion(targets("x86_64+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt"))]
        $($item)*
    };
}
pub(crate) use vectorised;

/// Inside a [`vectorised`] function, the [`Host`] that it is being compiled for.
macro_rules! this_host {
    () => {
        multiversion::target::match_target! {
            "x86_64+avx2" => $crate::host::Avx2::detected(),
            _ => $crate::host::Portable,
        }
    };
}
pub(crate) use this_host;
