//! Seeded chunks and vectors.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use fastrand::Rng;
use ragstone_engine::{Chunk, Fingerprint, Location, ModelId, Result, Vectors, Writer};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3Default;

pub(crate) const DIMENSION: usize = 24;
/// Words that no stemmer joins and no stop list holds, so that every keyword index finds the same chunks.
pub(crate) const WORDS: [&str; 12] =
    ["quartz", "basalt", "flint", "gypsum", "jasper", "onyx", "topaz", "zircon", "cobalt", "garnet", "beryl", "tuff"];

pub(crate) fn model() -> ModelId {
    ModelId::new("conformance", DIMENSION)
}

/// A vector of length 1 that depends on `seed` alone.
pub(crate) fn vector(seed: impl Hash, dimension: usize) -> Vec<f32> {
    let mut hasher = Xxh3Default::new();
    seed.hash(&mut hasher);
    let mut rng = Rng::with_seed(hasher.finish());
    normalised((0..dimension).map(|_| rng.f32() - 0.5).collect())
}

pub(crate) fn normalised(vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.into_iter().map(|value| value / length).collect()
}

/// What a model would do: equal texts get equal vectors.
pub(crate) fn embed(chunks: &[Chunk], dimension: usize) -> Result<Vectors> {
    Vectors::from_flat(dimension, chunks.iter().flat_map(|chunk| vector(chunk.indexed_text(), dimension)).collect())
}

pub(crate) fn chunk(source: &str, position: usize, text: impl Into<String>, metadata: &Value) -> Chunk {
    let metadata = Arc::new(metadata.as_object().cloned().unwrap_or_default());
    Chunk { source: source.to_owned(), position: position as u32, text: text.into(), metadata, ..Chunk::default() }
}

/// The chunks at these positions, with random words, locations and metadata.
pub(crate) fn random_chunks(rng: &mut Rng, source: &str, positions: std::ops::Range<usize>) -> Vec<Chunk> {
    let mut metadata = random_metadata(rng, source);
    let random_chunk = |position| {
        if rng.u8(..4) == 0 {
            metadata = random_metadata(rng, source);
        }
        let words: Vec<_> = (0..rng.usize(1..7)).map(|_| WORDS[rng.usize(..WORDS.len())]).collect();
        let mut location = Location::default();
        (location.lines, location.page) = (rng.bool().then_some([1, rng.u32(1..99)]), rng.bool().then_some(2));
        location.time = (position % 3 == 1).then_some([position as u32, position as u32 + 30]);
        let context = if rng.u8(..5) == 0 { WORDS[rng.usize(..WORDS.len())].to_owned() } else { String::new() };
        let document = if rng.u8(..5) == 0 { "attachment".to_owned() } else { String::new() };
        Chunk { location, context, document, ..chunk(source, position, words.join(" "), &metadata) }
    };
    positions.map(random_chunk).collect()
}

fn random_metadata(rng: &mut Rng, source: &str) -> Value {
    let mut metadata = json!({ "path": source, "size": rng.u32(..100) });
    let optional = [
        ("tag", json!(["a", "b", "c"][rng.usize(..3)])),
        ("day", json!(format!("2025-0{}-15", rng.u8(1..10)))),
        ("labels", json!(WORDS[rng.usize(..3)..rng.usize(3..6)])),
        ("draft", json!(rng.bool())),
    ];
    for (key, value) in optional {
        if rng.bool() {
            metadata[key] = value;
        }
    }
    metadata
}

/// Appends the chunks of one source with the vectors of their texts, and finishes it.
pub(crate) fn put(writer: &mut dyn Writer, source: &str, version: impl ToString, chunks: &[Chunk]) -> Result<()> {
    writer.append(source, chunks, &embed(chunks, DIMENSION)?)?;
    writer.finish(source, &Fingerprint(version.to_string()))
}

/// A source of `count` random chunks, which depend on `version` alone.
pub(crate) fn put_random(writer: &mut dyn Writer, source: &str, version: u64, count: usize) -> Result<()> {
    put(writer, source, version, &random_chunks(&mut Rng::with_seed(version), source, 0..count))
}
