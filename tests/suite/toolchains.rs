//! Each toolchain alone runs the save loop.
