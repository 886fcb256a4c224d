//! Makes a route and its part of the OpenAPI document from the same function, so that the two cannot differ.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::refusal::Refusal;
use crate::state::{Lane, State as Shared};

const JSON: &str = "application/json";

const REFUSALS: [u16; 11] = [400, 401, 403, 404, 408, 409, 413, 415, 500, 502, 503];

/// A method, a path, an id and a summary. A POST takes JSON, and any other a query string.
pub(crate) struct Operation(pub Method, pub &'static str, pub &'static str, pub &'static str);

pub(crate) struct Routes {
    pub router: Router<Arc<Shared>>,
    paths: Value,
    inputs: SchemaGenerator,
    outputs: SchemaGenerator,
}

impl Routes {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|with| with.definitions_path = "/components/schemas".into());
        let (inputs, outputs) = (settings.clone().into_generator(), settings.for_serialize().into_generator());
        Self { router: Router::new(), paths: json!({}), inputs, outputs }
    }

    /// A function that blocks, and whose result is sent as JSON.
    pub fn json<I, O>(self, operation: Operation, lane: Lane, function: fn(&Shared, I) -> Result<O, Refusal>) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        self.any::<I, O, _>(operation, JSON, move |state, input| async move {
            if lane == Lane::Write && !state.options.may_write {
                return Err(Refusal::new(StatusCode::FORBIDDEN, "this server only reads; start it with --write"));
            }
            let own = Arc::clone(&state);
            state
                .lanes
                .run(lane, move || function(&own, input).map(|output| axum::Json(output).into_response()))
                .await?
        })
    }

    /// A function that makes its own response, of the type `O` or, for a stream, of events of that type.
    pub fn any<I, O, F>(
        mut self,
        operation: Operation,
        media_type: &str,
        function: impl Fn(Arc<Shared>, I) -> F + Copy + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: JsonSchema,
        F: Future<Output = Result<Response, Refusal>> + Send + 'static,
    {
        self.describe::<I, O>(&operation, media_type);
        let Operation(method, path, ..) = operation;
        let handler = move |State(state), request| async move { function(state, input(request).await?).await };
        self.router = self.router.route(path, on(MethodFilter::try_from(method).unwrap_or(MethodFilter::GET), handler));
        self
    }

    fn describe<I: JsonSchema, O: JsonSchema>(
        &mut self,
        Operation(method, path, id, summary): &Operation,
        media_type: &str,
    ) {
        let (given, refusal) = (self.outputs.subschema_for::<O>(), self.outputs.subschema_for::<Refusal>());
        let mut operation = json!({ "operationId": id, "summary": summary, "responses": {
            "200": { "description": "Done", "content": { media_type: { "schema": given } } },
        }});
        for status in REFUSALS {
            let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
            operation["responses"][status.to_string()] =
                json!({ "description": reason, "content": { JSON: { "schema": refusal } } });
        }
        if method == Method::POST {
            let schema = self.inputs.subschema_for::<I>();
            operation["requestBody"] = json!({ "required": true, "content": { JSON: { "schema": schema } } });
        } else {
            let schema = I::json_schema(&mut self.inputs).to_value();
            let is_required = |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let parameters = schema["properties"].as_object().into_iter().flatten();
            operation["parameters"] = Value::from_iter(parameters.map(|(name, schema)| {
                json!({ "name": name, "in": "query", "required": is_required(name), "schema": schema })
            }));
        }
        self.paths[*path][method.as_str().to_lowercase()] = operation;
    }

    pub fn document(mut self) -> Value {
        let mut schemas = self.inputs.take_definitions(true);
        schemas.extend(self.outputs.take_definitions(true));
        json!({
            "openapi": "3.1.0",
            "info": { "title": "ragstone", "version": env!("CARGO_PKG_VERSION") },
            "paths": self.paths,
            "security": [{}, { "token": [] }],
            "components": { "schemas": schemas, "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
        })
    }
}

/// The type that a POST states is not looked at: `curl -d` states a wrong one, and no other page gets this far.
async fn input<I: DeserializeOwned>(request: Request) -> Result<I, Refusal> {
    if request.method() != Method::POST {
        return Query::try_from_uri(request.uri())
            .map(|Query(input)| input)
            .map_err(|wrong| Refusal::bad(wrong.body_text()));
    }
    if request.headers().get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the body uncompressed"));
    }
    let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.map_err(Refusal::bad)?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    axum::Json::from_bytes(body).map(|axum::Json(input)| input).map_err(|wrong| Refusal::bad(wrong.body_text()))
}
