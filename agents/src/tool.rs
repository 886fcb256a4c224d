//! The trait of a function that a model can call.

use std::marker::PhantomData;
use std::sync::Arc;

use ragstone_engine::BoxError;
use ragstone_llms::ToolSpec;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{AgentError, Context, ToolReply};

/// A command that a model, a program or a client of the MCP server calls by name. [`tool`] makes one of a function.
pub trait Tool: Send + Sync {
    /// Its name, when to call it, and the schema of its arguments.
    fn spec(&self) -> ToolSpec;

    /// `arguments` is an object that nobody has checked. An error, or a panic, goes back to the model as this call's result.
    fn call(&self, arguments: Value, context: &Context) -> Result<ToolReply, BoxError>;
}

/// A tool whose schema is derived from the type of its arguments, and from the doc comments of that type's fields.
pub fn tool<A, R>(
    name: &str,
    description: &str,
    function: impl Fn(A, &Context) -> Result<R, BoxError> + Send + Sync + 'static,
) -> Arc<dyn Tool>
where
    A: JsonSchema + DeserializeOwned + 'static,
    R: Into<ToolReply> + 'static,
{
    // Some providers refuse a `$ref` or a `$schema`, and some an object without `properties`.
    let settings =
        SchemaSettings::draft2020_12().with(|with| (with.inline_subschemas, with.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    schema.remove("title");
    schema.ensure_object().entry("properties").or_insert(Value::Object(Default::default()));
    let spec = ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters: schema.to_value() };
    Arc::new(Function { spec, function, types: PhantomData })
}

struct Function<F, A, R> {
    spec: ToolSpec,
    function: F,
    types: PhantomData<fn(A) -> R>,
}

impl<F, A, R> Tool for Function<F, A, R>
where
    F: Fn(A, &Context) -> Result<R, BoxError> + Send + Sync,
    A: DeserializeOwned,
    R: Into<ToolReply>,
{
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn call(&self, arguments: Value, context: &Context) -> Result<ToolReply, BoxError> {
        let arguments =
            serde_path_to_error::deserialize(arguments).map_err(|cause| AgentError::Arguments(cause.to_string()))?;
        (self.function)(arguments, context).map(Into::into)
    }
}
