//! The pieces of text that an answer may rest on.

use ragstone_engine::{Hit, Location};
use serde::Serialize;

use crate::Citation;

/// Neighbouring chunks of a document as one text, or a fragment. Its number is its place in the list, from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Passage {
    /// Its source, or a fragment's name.
    pub source: String,
    /// The key of its document within the source; empty for the body.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub document: String,
    /// The position of its first chunk in that document, if it is from an index.
    pub position: Option<u32>,
    /// Where it is, for people.
    pub location: String,
    /// Where it stands in the source.
    pub place: Location,
    /// What it says.
    pub text: String,
    /// Whether it was given and not found. Such a passage is never cut or left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_given: bool,
}

impl Passage {
    /// One that was given.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let source = name.into();
        Self { location: source.clone(), source, text: text.into(), is_given: true, ..Self::default() }
    }

    /// Joins the hits that follow each other under one heading and on one page. Each passage ranks as its best hit.
    pub fn merge(hits: Vec<Hit>) -> Vec<Self> {
        let mut ranked = Vec::from_iter(hits.into_iter().enumerate());
        ranked
            .sort_by(|(_, a), (_, b)| (&a.source, &a.document, a.position).cmp(&(&b.source, &b.document, b.position)));
        let follows = |(_, a): &(usize, Hit), (_, b): &(usize, Hit)| {
            let (here, there) = (&a.place, &b.place);
            (&a.source, &a.document, a.position.checked_add(1)) == (&b.source, &b.document, Some(b.position))
                && (here.page, here.slide, &here.sheet, &here.heading)
                    == (there.page, there.slide, &there.sheet, &there.heading)
        };
        let mut runs = Vec::from_iter(ranked.chunk_by(follows));
        runs.sort_by_key(|run| run.iter().map(|(rank, _)| *rank).min());
        let joined = |run: &[(usize, Hit)]| {
            let (first, last, mut place) = (&run[0].1, &run[run.len() - 1].1.place, run[0].1.place.clone());
            let span = |from: Option<[u32; 2]>, to: Option<[u32; 2]>| Some([from?[0], to?[1]]);
            (place.lines, place.rows) = (span(place.lines, last.lines), span(place.rows, last.rows));
            place.time = span(place.time, last.time);
            // A blank line keeps a quote from reaching over what the index does not hold.
            let text = Vec::from_iter(run.iter().map(|(_, hit)| hit.text.as_str())).join("\n\n");
            let (source, document) = (first.source.clone(), first.document.clone());
            Self {
                source,
                document,
                position: Some(first.position),
                location: first.location(),
                place,
                text,
                is_given: false,
            }
        };
        runs.into_iter().map(joined).collect()
    }

    /// With the headings above it, which say what it is about.
    pub(crate) fn in_full(&self) -> String {
        format!("{}\n{}\n", self.place.heading.join("\n"), self.text)
    }

    pub(crate) fn cited(&self, number: usize, quote: &str) -> Citation {
        let Self { source, document, position, location, place, .. } = self.clone();
        Citation { number, source, quote: quote.to_owned(), location, document, position, place, changed: false }
    }
}
