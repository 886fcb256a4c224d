use std::sync::Arc;

use ragstone::agents::{AuthProvider, Plugin, Toolbox};
use ragstone::loaders::web_connector;
use ragstone::{BaseConnector, IndexOptions};
use serde_json::json;

use super::{call, with};
use crate::project::Project;
use crate::site::Site;
use crate::web::Pretence;

/// With the web on, and `public` standing for the internet.
fn options(project: &Project, public: &Site) -> IndexOptions {
    let mut registry = project.registry();
    registry.register(web_connector(Arc::new(Pretence { public_port: public.port, lookups_left: 0.into() })));
    with::<dyn Plugin>(project.options().registry(registry), "web", json!({}))
}

#[test]
fn a_page_is_fetched_once_and_then_read_on_or_searched() {
    let (project, site) = (Project::new(), Site::start());
    let parts =
        String::from_iter((0..9).map(|n| format!("<h2>Part {n}</h2><p>{}</p>", format!("word{n}x ").repeat(40))));
    site.answer("/old", 302, "/new").page("/new", &parts, &["/other"]);
    let toolbox = Toolbox::new(&project.open_with(options(&project, &site))).unwrap();
    let start = call(&toolbox, "fetch_page", json!({ "url": site.url("/old") }));
    assert!(start.contains("word5x") && !start.contains("word6x") && start.ends_with("position 6."), "{start}");
    let rest = call(&toolbox, "fetch_page", json!({ "url": site.url("/new"), "position": 6 }));
    assert!(rest.contains("word8x") && !rest.contains("word5x") && rest.ends_with("its end."), "{rest}");
    let found = call(&toolbox, "fetch_page", json!({ "url": site.url("/old"), "query": "word7x" }));
    assert!(found.contains(&site.url("/new")) && found.matches("<source").count() == 1, "{found}");
    assert_eq!(site.take_log(), ["/new 200", "/old 302", "/robots.txt 404"]);
    assert!(!project.path(".ragstone").exists());
}

#[test]
fn no_private_address_and_no_file_is_reached() {
    let (project, public, private) = (Project::new(), Site::start(), Site::start());
    let file = format!("file://{}", project.write("secret.txt", "secret").path("secret.txt").display());
    private.page("/", "secret", &[]);
    public.answer("/in", 302, private.url("/")).answer("/file", 302, file.clone());
    public.answer("/map.xml", 200, format!("<urlset><loc>{}</loc></urlset>", private.url("/")));
    let toolbox = Toolbox::new(&project.open_with(options(&project, &public))).unwrap();
    let own = [
        private.url("/"),
        private.url("/x.git"),
        format!("http://inner.test:{}/", private.port),
        format!("git+{file}"),
        file,
    ];
    for url in own.into_iter().chain(["/in", "/file", "/map.xml"].map(|path| public.url(path))) {
        let result = call(&toolbox, "fetch_page", json!({ "url": url }));
        assert!(result.starts_with("error: the page cannot be read"), "{url}: {result}");
    }
    assert_eq!(private.take_log(), [""; 0]);
}

#[test]
fn auth_headers_go_to_exactly_their_own_site() {
    let (project, public, wiki, other) = (Project::new(), Site::start(), Site::start(), Site::start());
    wiki.answer("/away", 302, public.url("/page")).answer("/inward", 302, other.url("/"));
    wiki.page("/page", "inside", &[]).answer("/echo", 401, "bad token sesame-123");
    let alias = format!("http://alias.test:{}/page", public.port);
    public.page("/page", "outside", &[]).answer("/back", 302, wiki.url("/page")).answer("/alias", 302, alias);
    let header =
        json!({ "Authorization": "Bearer ${RAGSTONE_TEST_UNSET:-sesame-123}", "Cookie": "sid=crumb-4567; theme=dark" });
    let options =
        with::<dyn BaseConnector>(options(&project, &public), "web", json!({ "private_sites": [wiki.url("")] }));
    let toolbox = |site: String| {
        Toolbox::new(&project.open_with(with::<dyn AuthProvider>(options.clone(), "headers", json!({ site: header }))))
    };
    let pages = |site: &Site| Vec::from_iter(site.take_log().into_iter().filter(|line| !line.starts_with("/robots")));
    let fetch = |toolbox: &Toolbox, url: String| call(toolbox, "fetch_page", json!({ "url": url }));

    let own = toolbox(wiki.url("")).unwrap();
    assert!(fetch(&own, wiki.url("/away")).contains("outside") && fetch(&own, public.url("/back")).contains("inside"));
    assert!(fetch(&own, wiki.url("/echo")).ends_with("bad token [redacted]"));
    wiki.answer("/quote", 302, "/p?token=sesame-123").page(
        "/p?token=sesame-123",
        "<h1>sesame-123</h1> is crumb-4567",
        &[],
    );
    let quoted = fetch(&own, wiki.url("/quote"));
    assert!(quoted.contains("is [redacted]") && !quoted.contains("sesame"), "{quoted}");
    assert!(fetch(&own, wiki.url("/inward")).contains("private or local") && other.take_log().is_empty());
    assert!(pages(&wiki).iter().all(|line| line.ends_with("authorised")));
    assert_eq!(pages(&public), ["/back 302", "/page 200"]);

    // The same server under another name is another site.
    fetch(&toolbox(public.url("/")).unwrap(), public.url("/alias"));
    assert_eq!(pages(&public), ["/alias 302 authorised", "/page 200"]);
    let refused = toolbox(wiki.url("/team")).err().unwrap().to_string();
    assert!(refused.contains("with no path") && !refused.contains("sesame"), "{refused}");
}
