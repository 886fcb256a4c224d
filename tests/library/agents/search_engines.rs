//! Each provider against a server on loopback that answers as its documentation says.

use ragstone::ProviderSettings;
use ragstone::web::{BaseWebSearch, Web, WebResult};
use serde_json::{Value, json};

use crate::llm_server::{Reply, Server};

fn open(id: &str, settings: Value) -> Web {
    let mut all = ProviderSettings::default();
    all.set::<dyn BaseWebSearch>(id, serde_json::from_value(settings).unwrap());
    Web::open(id, &ragstone::registry(), &all).unwrap()
}

fn serving(replies: impl IntoIterator<Item = (u16, Value)>) -> Server {
    Server::start(replies.into_iter().map(|(status, body)| Reply::Json(status, body)))
}

fn urls(results: Vec<WebResult>) -> Vec<String> {
    results.into_iter().map(|result| result.url).collect()
}

#[test]
fn brave_is_paged_by_pages_that_may_overlap() {
    let page = |numbers: &[u8], more| {
        let result = |n| json!({ "url": format!("https://a.test/{n}"), "title": "Q&amp;A", "description": "a <strong>b</strong>" });
        (
            200,
            json!({ "type": "search", "query": { "more_results_available": more }, "web": { "results": Value::from_iter(numbers.iter().map(result)) } }),
        )
    };
    let refusal =
        json!({ "type": "ErrorResponse", "error": { "status": 422, "detail": "The token sesame is invalid." } });
    let server = serving([page(&[1, 2], true), page(&[2, 3], false), (200, json!({ "query": {} })), (422, refusal)]);
    let brave =
        open("brave", json!({ "endpoint": format!("{}/res/v1", server.url), "key": "sesame", "country": "DE" }));
    let results = brave.search("a&b=c ü", 5, 1).unwrap();
    assert_eq!((&*results[0].title, &*results[0].snippet), ("Q&A", "a b"));
    assert_eq!(urls(results), ["https://a.test/2", "https://a.test/3"]);
    for page in 0..2 {
        let call = server.calls.recv().unwrap();
        assert_eq!(
            call.line,
            format!("GET /res/v1/web/search?q=a%26b%3Dc+%C3%BC&count=20&offset={page}&result_filter=web&country=DE")
        );
        assert_eq!([&call.headers["x-subscription-token"], &call.headers["accept"]], ["sesame", "application/json"]);
    }
    assert_eq!(brave.search("nothing", 5, 0).unwrap(), []);
    assert!(brave.search("x", 5, 0).unwrap_err().to_string().ends_with("422: The token [key] is invalid."));
}

#[test]
fn searxng_gets_plain_words_and_its_failures_are_named() {
    let page =
        json!({ "results": [{ "url": "https://a.test/1", "title": "a < b", "content": null }, { "url": null }] });
    let blocked = json!({ "results": [], "unresponsive_engines": [["google", "CAPTCHA"]] });
    let server = serving([(200, page.clone()), (200, page), (403, json!("")), (200, blocked), (200, json!("<html>"))]);
    let searxng = open("searxng", json!({ "endpoint": format!("{}/search", server.url) }));
    let expected = WebResult { url: "https://a.test/1".to_owned(), title: "a < b".to_owned(), snippet: String::new() };
    assert_eq!(searxng.search("!!g css :hover", 5, 0).unwrap(), [expected]);
    assert_eq!(server.calls.recv().unwrap().line, "GET /search?q=g+css+hover&format=json&pageno=1");
    assert!(server.calls.recv().unwrap().line.ends_with("pageno=2"));
    for expected in ["add `json` to `search.formats`", "google: CAPTCHA", "check `endpoint`"] {
        assert!(searxng.search("x", 5, 0).unwrap_err().to_string().contains(expected), "{expected}");
    }
}

#[test]
fn wikipedia_titles_become_addresses() {
    let search =
        json!([{ "ns": 0, "title": "AC/DC? & Ü", "snippet": "<span class=\"searchmatch\">AC</span> &quot;x&quot;" }]);
    let found =
        json!({ "query": { "general": { "server": "//wiki.test", "articlepath": "/wiki/$1" }, "search": search } });
    let server = serving([(200, found), (200, json!({ "error": { "code": "x", "info": "Search is busy." } }))]);
    let wikipedia = open("wikipedia", json!({ "endpoint": format!("{}/w", server.url) }));
    let results = wikipedia.search("ac", 3, 6).unwrap();
    assert_eq!((&*results[0].url, &*results[0].snippet), ("http://wiki.test/wiki/AC/DC%3F_%26_%C3%9C", "AC \"x\""));
    let call = server.calls.recv().unwrap();
    assert!(
        call.line.starts_with(
            "GET /w/api.php?action=query&format=json&formatversion=2&meta=siteinfo&list=search&srsearch=ac&"
        )
    );
    assert!(call.line.ends_with("&srlimit=3&sroffset=6") && call.headers["user-agent"].starts_with("ragstone/"));
    assert!(wikipedia.search("ac", 3, 0).unwrap_err().to_string().ends_with("Search is busy."));
    assert!(wikipedia.search(" ", 3, 0).unwrap_err().to_string().contains("empty"));
}
