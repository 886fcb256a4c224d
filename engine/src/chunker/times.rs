//! Finds when the passages of a recording are heard.

use std::ops::Range;

/// A document's marks of time, in the order of the text.
pub(super) struct Times(Vec<(usize, [u32; 2])>);

impl Times {
    pub fn new(marks: &[(usize, [u32; 2])]) -> Self {
        let mut marks = marks.to_vec();
        marks.sort_by_key(|&(offset, _)| offset);
        Self(marks)
    }

    /// The earliest and the latest second of the stretches that `range` touches.
    pub fn span(&self, range: &Range<usize>) -> Option<[u32; 2]> {
        let first = self.0.partition_point(|&(offset, _)| offset <= range.start).saturating_sub(1);
        let touched = self.0[first..].iter().take_while(|&&(offset, _)| offset < range.end);
        touched.map(|&(_, seconds)| seconds).reduce(|all, next| [all[0].min(next[0]), all[1].max(next[1])])
    }
}
