//! A linear layer, spread over the cores.

use rayon::prelude::*;

use super::{PANEL_OUTPUTS, Panel, Row};
use crate::{Aligned, Isa};

/// [`Panel`]s that share their input, with their bias.
pub struct Linear {
    panels: Vec<Panel>,
    /// It may end before the outputs do.
    bias: Vec<f32>,
    inputs: usize,
}

impl Linear {
    /// A layer with no outputs yet.
    pub fn new(inputs: usize) -> Self {
        Self { panels: Vec::new(), bias: Vec::new(), inputs }
    }

    /// Appends the outputs of `panels`. `bias` is empty, or has a value for each.
    pub fn extend(&mut self, panels: Vec<Panel>, bias: &[f32]) {
        if !bias.is_empty() {
            self.bias.resize(self.outputs(), 0.0);
            self.bias.extend(bias);
        }
        self.panels.extend(panels);
    }

    /// Rounded up to whole panels.
    pub fn outputs(&self) -> usize {
        self.panels.len() * PANEL_OUTPUTS
    }

    /// The weights of one output: a word's embedding.
    pub fn row(&self, output: usize, out: &mut [f32]) {
        self.panels[output / PANEL_OUTPUTS].row(output % PANEL_OUTPUTS, out);
    }

    /// Adds a row to `out` for each row of `input`. One row is split among the cores; several are one core's share.
    pub fn add(&self, isa: Isa, input: &[f32], out: &mut [f32]) {
        for row in out.chunks_exact_mut(self.outputs()) {
            row.iter_mut().zip(&self.bias).for_each(|(value, bias)| *value += bias);
        }
        if input.len() == self.inputs {
            let input = &Row::new(input);
            let parts = self.panels.par_iter().zip(out.par_chunks_exact_mut(PANEL_OUTPUTS));
            return parts.for_each(|(panel, out)| panel.add_to_row(isa, input, out));
        }
        let mut scratch = Aligned::default();
        for (place, panel) in self.panels.iter().enumerate() {
            panel.add_to_rows(isa, input, &mut scratch, &mut out[place * PANEL_OUTPUTS..], self.outputs());
        }
    }

    /// A row for each row of `input`.
    pub fn apply(&self, isa: Isa, input: &[f32]) -> Aligned<f32> {
        let mut out = Aligned::zeroed(input.len() / self.inputs * self.outputs());
        self.add(isa, input, &mut out);
        out
    }
}
