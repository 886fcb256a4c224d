//! The operations of a transformer encoder, on rows of `f32` with one row a token.
//!
//! Every operation treats each row, and attention each sequence, on its own, so a text's result does not depend on
//! what is batched with it. Widths are multiples of [`BLOCK`].

mod attention;
mod functions;
mod linear;
mod norm;
mod operands;
mod quantize;
mod softmax;

pub use attention::Attention;
pub use functions::apply_gelu;
pub use linear::{Epilogue, Linear};
pub use norm::layer_norm;
pub use quantize::Quantized;

/// The values that are rotated together before quantisation, and the unit of every width.
pub const BLOCK: usize = 64;
