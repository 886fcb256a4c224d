//! Reads a linear layer from a checkpoint.

use ragstone_kernels::decoder::{Linear, PANEL_OUTPUTS, Panel};
use rayon::prelude::*;

use super::checkpoint::Checkpoint;
use super::error::Result;

/// One layer with the outputs of all `parts`, each of which is a name and a number of outputs.
pub(super) fn load(checkpoint: &dyn Checkpoint, inputs: usize, parts: &[(String, usize)]) -> Result<Linear> {
    let mut layer = Linear::new(inputs);
    for (name, outputs) in parts {
        let weights = checkpoint.required(&format!("{name}.weight"), &[*outputs, inputs])?;
        let bias = checkpoint.optional(&format!("{name}.bias"), &[*outputs])?;
        let bias = bias.map(|bias| bias.floats(bias.bytes)).transpose()?.unwrap_or_default();
        let rows = weights.bytes.par_chunks(weights.bytes.len() / outputs * PANEL_OUTPUTS);
        let panels = rows.map(|rows| Ok(Panel::pack(&weights.blocks(rows)?, inputs, weights.precision())));
        layer.extend(panels.collect::<Result<_>>()?, &bias);
    }
    Ok(layer)
}
