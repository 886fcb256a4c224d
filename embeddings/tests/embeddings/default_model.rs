//! The default model, on every path.

use std::sync::LazyLock;

use ragstone_embeddings::{Device, LocalEmbedder, LocalSettings};
use ragstone_engine::BaseEmbedder;

use crate::stock::{Stock, agreement};
use crate::{DEFAULT_MODEL, every_path, load, texts};

static EMBEDDER: LazyLock<LocalEmbedder> = LazyLock::new(|| load(DEFAULT_MODEL, &LocalSettings::default()));

#[test]
fn every_path_agrees_with_stock_candle() {
    let stock = Stock::from_hub(DEFAULT_MODEL, 256);
    let long = texts::long();
    let paths: Vec<_> = every_path().map(|settings| (load(DEFAULT_MODEL, &settings), settings.simd)).collect();
    let exact = load(DEFAULT_MODEL, &LocalSettings { device: Device::CpuF32, ..LocalSettings::default() });
    for (kind, texts) in texts::KINDS.into_iter().chain([("past the window", &[long.as_str()][..])]) {
        let expected: Vec<_> = texts.iter().map(|text| stock.mean(text)).collect();
        for (embedder, path) in &paths {
            let (mean, least) = agreement(embedder.embed(texts).unwrap().rows(), &expected);
            println!("{path:?}, {kind}: mean {mean}, least {least}");
            assert!(mean >= 0.998 && least >= 0.995, "{path:?}, {kind}: mean {mean}, least {least}");
        }
        let (_, least) = agreement(exact.embed(texts).unwrap().rows(), &expected);
        assert!(least > 0.99999, "cpu-f32, {kind}: {least}");
    }
}

#[test]
fn a_vector_does_not_depend_on_its_batch() {
    let long = texts::long();
    let mut batch = texts::KINDS.map(|(_, texts)| texts).concat();
    batch.insert(3, &long);
    for settings in every_path() {
        let embedder = load(DEFAULT_MODEL, &settings);
        let together = embedder.embed(&batch).unwrap();
        for (text, row) in batch.iter().zip(together.rows()) {
            assert_eq!(embedder.embed(&[text]).unwrap().as_flat(), row, "{:?}: {text}", settings.simd);
        }
    }
}

#[test]
fn a_text_on_two_cores_gives_the_same_vector_as_on_one() {
    // The first text of a model runs on one core. Its time shows that the next is worth sharing.
    for settings in every_path() {
        let (embedder, long) = (load(DEFAULT_MODEL, &settings), texts::long());
        let [first, second] = [(); 2].map(|()| embedder.embed_query(&long).unwrap());
        assert_eq!(first, second, "{:?}", settings.simd);
    }
}

#[test]
fn vectors_have_length_one_and_no_text_gives_none() {
    for row in EMBEDDER.embed(&texts::WORDS).unwrap().rows() {
        assert!((row.iter().map(|value| value * value).sum::<f32>() - 1.0).abs() < 1e-5);
    }
    assert!(EMBEDDER.embed(&[]).unwrap().is_empty());
}

#[test]
fn the_window_is_the_models_and_not_the_tokenizer_files() {
    assert_eq!(EMBEDDER.window(), 254);
    let ending = |filler: usize, word: &str| EMBEDDER.embed_query(&format!("{}{word}", "and ".repeat(filler))).unwrap();
    assert_ne!(ending(253, "cat"), ending(253, "dog"));
    assert_eq!(ending(254, "cat"), ending(254, "dog"));
    assert_eq!(EMBEDDER.embed_counting_cuts(&[&"and ".repeat(254), &"and ".repeat(255), ""]).unwrap().1, 1);
}

#[test]
fn any_text_is_counted_as_the_plain_tokenizer_counts_it() {
    const PARTS: [&str; 28] = [
        " ",
        "\n",
        "\r\n",
        "\t",
        "\u{c}",
        "\u{b}",
        "\0",
        "\u{a0}",
        "\u{200b}",
        "\u{338}",
        "\u{301}",
        "=",
        "-",
        "#",
        "##",
        "[",
        "]",
        "[SEP]",
        "[MASK]",
        "MASK",
        "un",
        "believable",
        "É",
        "中",
        "。",
        "🙂",
        "İ",
        "\u{fffd}",
    ];
    let plain = Stock::from_hub(DEFAULT_MODEL, 10_000).tokenizer;
    let mut random = fastrand::Rng::with_seed(7);
    let long_word = "x".repeat(60);
    for _ in 0..3_000 {
        let parts =
            (0..random.usize(..12)).map(|_| PARTS.get(random.usize(..=PARTS.len())).copied().unwrap_or(&long_word));
        let text: String = parts.collect();
        assert_eq!(
            EMBEDDER.count_tokens(&text).unwrap(),
            plain.encode(text.as_str(), false).unwrap().len(),
            "{text:?}"
        );
    }
}

#[test]
fn an_unknown_simd_path_is_named() {
    let settings = LocalSettings { simd: Some("mmx".into()), ..LocalSettings::default() };
    let error =
        LocalEmbedder::load(&ragstone_engine::ModelRequest::new(DEFAULT_MODEL), &settings).err().unwrap().to_string();
    assert!(error.contains("`mmx`") && error.contains("portable"), "{error}");
}
