//! A connector, an embedder, a reranker, and loaders of templates and fragments.
//!
//! `cargo run --features chat --example custom_parts`

use std::sync::Arc;

use ragstone::chat::{Fragment, FragmentLoader, Template, TemplateLoader};
use ragstone::{BaseConnector, BaseEmbedder, BaseReranker, BoxError, Error, Index, Mode, ModelId, Provider};
use ragstone::{Resource, ResourceSink, Result, Vectors};

/// `words://a,b` stands for a source for each word.
struct Words;

impl BaseConnector for Words {
    fn root(&self, url: &str) -> Result<String> {
        Ok(url.to_owned())
    }

    fn fetch(&self, url: &str, sink: &dyn ResourceSink) -> Result<()> {
        let file = tempfile::NamedTempFile::new().map_err(Error::fetch)?;
        url.trim_start_matches("words://").split(',').try_for_each(|word| {
            std::fs::write(&file, word).map_err(Error::fetch)?;
            sink.fetched(Resource::new(format!("words://{word}"), "word.txt"), file.path())
        })
    }
}

/// Texts are alike if they have the same letters.
struct Letters(ModelId);

impl BaseEmbedder for Letters {
    fn model(&self) -> &ModelId {
        &self.0
    }

    fn window(&self) -> usize {
        1000
    }

    fn embed(&self, passages: &[&str]) -> Result<Vectors> {
        let mut vectors = Vectors::new(self.0.dimension);
        for passage in passages {
            let mut counts = vec![0.01_f32; self.0.dimension];
            passage.bytes().for_each(|byte| counts[usize::from(byte) % self.0.dimension] += 1.0);
            let length = counts.iter().map(|count| count * count).sum::<f32>().sqrt();
            vectors.push(&Vec::from_iter(counts.iter().map(|count| count / length)))?;
        }
        Ok(vectors)
    }
}

struct Longest;

impl BaseReranker for Longest {
    fn score(&self, _query: &str, passages: &[&str]) -> Result<Vec<f32>> {
        Ok(passages.iter().map(|passage| passage.len() as f32).collect())
    }
}

/// `in:French` is the usual template, with answers in that language.
struct InLanguage;

impl TemplateLoader for InLanguage {
    fn load(&self, language: &str) -> Result<Template, BoxError> {
        let mut template = Template::default();
        template.system += " Whatever the question's language, answer in ${language}.";
        template.variables.insert("language".to_owned(), language.to_owned());
        Ok(template)
    }
}

/// `names:` is the list of the index's sources.
fn names(_argument: &str, index: &ragstone::engine::Index) -> Result<Vec<Fragment>, BoxError> {
    let names = Vec::from_iter(index.sources()?.into_iter().map(|source| source.source));
    Ok(vec![Fragment::text("the sources", names.join("\n"))])
}

fn open() -> Result<Index> {
    let mut registry = ragstone::registry();
    let letters = Arc::new(Letters(ModelId::new("letters:32", 32)));
    registry.register(Provider::<dyn BaseConnector>::plain("words", |()| Ok(Arc::new(Words))).claiming(["words"]));
    registry.register(Provider::<dyn BaseEmbedder>::plain("letters", move |_| Ok(letters.clone())));
    registry.register(Provider::<dyn BaseReranker>::plain("length", |_| Ok(Arc::new(Longest))));
    registry.register(Provider::<dyn TemplateLoader>::plain("in", |()| Ok(Arc::new(InLanguage))));
    registry.register(Provider::<dyn FragmentLoader>::plain("names", |()| Ok(Arc::new(names))));
    let index = Index::options().registry(registry).store("memory").model("letters:32").open(".ragstone")?;
    index.sync_url("words://silent,pump,maintenance").map(|_| index)
}

fn main() -> Result<()> {
    for hit in open()?.search("listen").mode(Mode::Vector).run()? {
        println!("{:.2} {}", hit.score, hit.source);
    }
    Ok(())
}

#[test]
fn each_is_found_by_its_name() -> Result<(), BoxError> {
    let index = open()?;
    assert_eq!(index.search("listen").run()?[0].text, "silent");
    assert_eq!(index.search("listen").rerank_with("length:longest").run()?[0].text, "maintenance");
    assert_eq!(
        Template::load("in:French", index.registry(), index.provider_settings())?.variables["language"],
        "French"
    );
    let listed = Fragment::text("the sources", "words://maintenance\nwords://pump\nwords://silent");
    assert_eq!(Fragment::load("names:", &index)?, [listed]);
    Ok(())
}
