//! SIMD arithmetic for ragstone, chosen at run time.
//!
//! Each algorithm is written once, over the primitives of one private trait, and compiled for every instruction set.
//! An [`Isa`] picks among them, so a build needs no flags.

mod aligned;
pub mod decoder;
pub mod encoder;
mod grouped;
mod hadamard;
mod isa;
mod matmul;
pub mod search;
mod simd;

pub use aligned::Aligned;
pub use isa::{Isa, IsaError};
