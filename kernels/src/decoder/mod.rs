//! The operations of a transformer decoder, on rows of `f32` with one row a token.
//!
//! Weights are kept as small integers, since reading them is what a token costs. Activations have 16 bits
//! or more: a decoder's have outliers that bytes would not hold, and an error in one token changes all later ones.

mod attention;
mod dense;
mod functions;
mod linear;
mod memory;
mod panel;
mod row;

pub use attention::KeyValues;
pub use functions::gate;
pub use linear::Linear;
pub use memory::Memory;
pub use panel::{BLOCK, Block, PANEL_OUTPUTS, Panel, Precision};
pub use row::Row;

/// Adding this to a small number leaves its nearest integer in the last bits.
const ROUNDING: f32 = (3 << 22) as f32;
