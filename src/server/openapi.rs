//! What the OpenAPI description says beyond its routes.

use super::extract::Named;
use super::problem::Problem;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, ObjectBuilder, Ref, Required, ResponseBuilder, Type};
use utoipa::{IntoParams, OpenApi};

#[derive(OpenApi)]
#[openapi(
    info(title = "Portent"),
    components(schemas(Problem)),
    security((), ("token" = [])),
    tags(
        (name = "writing", description = "Teach a stream."),
        (name = "reading", description = "Ask a stream. Reading never changes what is learned."),
        (name = "streams", description = "List, configure and erase streams."),
        (name = "service", description = "Health and metrics."),
    ),
)]
struct Overview;

/// The whole description as JSON, given that of the routes.
pub fn describe(routes: utoipa::openapi::OpenApi) -> String {
    let mut api = Overview::openapi().merge_from(routes);
    api.info.contact = None;
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", token);
    let problem = ResponseBuilder::new()
        .description("A problem document (RFC 9457).")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for item in api.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    api.to_pretty_json().expect("the description has only plain data") + "\n"
}

impl IntoParams for Named {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let schema =
            ObjectBuilder::new().schema_type(Type::String).pattern(Some("^[A-Za-z0-9_][A-Za-z0-9_.:-]{0,127}$"));
        let parameter = ParameterBuilder::new().name("stream").parameter_in(ParameterIn::Path).required(Required::True);
        vec![parameter.description(Some("The stream's name.")).schema(Some(schema)).build()]
    }
}
