//! Text for places that have room for one line.

/// `text` with one space between its words, and none around them.
pub fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
