//! Pages, sites, sitemaps and feeds, all on loopback.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ragstone::loaders::{Resolver, Zone, web_connector};
use ragstone::{Index, SyncReport};
use serde_json::{Value, json};

use crate::project::Project;
use crate::site::Site;
use crate::words::MODEL;

fn sync(index: &Index, url: &str, options: Value) -> SyncReport {
    index.with_options(options.as_object().unwrap().clone()).unwrap().sync_url(url).unwrap()
}

/// The paths of the sources that have text.
fn paths(index: &Index) -> Vec<String> {
    let with_text = index.sources().unwrap().into_iter().filter(|source| source.chunks > 0);
    with_text.map(|source| format!("/{}", source.source.splitn(4, '/').last().unwrap())).collect()
}

fn counts(report: &SyncReport) -> [u64; 4] {
    [report.added, report.updated, report.removed, report.unchanged]
}

fn small_site() -> Site {
    let site = Site::start();
    site.page("/", "home", &["a", "/a#top", "old", "/secret/x", "gone", "members", "logo.png", "mailto:a@example.com"])
        .page("/a", "alpha", &["/", "deep/b"])
        .page("/deep/b", "beta", &["c.txt"])
        .answer("/deep/c.txt", 200, "gamma")
        .answer("/members", 403, "")
        .answer("/old", 302, "/a")
        .page("/secret/x", "secret", &[])
        .answer("/robots.txt", 200, "User-agent: *\nDisallow: /secret/");
    site
}

#[test]
fn a_crawl_keeps_to_its_depth_its_limit_and_robots_txt() {
    for (options, expected) in [
        (json!({}), &["/"][..]),
        (json!({"depth": 1}), &["/", "/a"]),
        (json!({"depth": 9}), &["/", "/a", "/deep/b", "/deep/c.txt"]),
        (json!({"depth": 9, "max_pages": 2}), &["/", "/a"]),
    ] {
        let (project, site) = (Project::new(), small_site());
        let index = project.open();
        let report = sync(&index, &site.url("/"), options.clone());
        assert_eq!(paths(&index), expected, "{options}");
        assert_eq!(report.failed, []);
        assert_eq!(
            report.skipped.iter().any(|notice| notice.reason.contains("limit of 2")),
            options.get("max_pages").is_some()
        );
        assert!(!site.take_log().iter().any(|request| request.contains("secret") || request.contains("logo")));
    }
    let refusal = Project::new().open().sync_url(&small_site().url("/secret/x")).unwrap_err().to_string();
    assert!(refusal.contains("robots.txt does not allow"), "{refusal}");
}

#[test]
fn a_second_sync_remembers_its_depth_asks_by_etag_and_removes_what_is_gone() {
    let (project, site) = (Project::new(), small_site());
    let index = project.open();
    assert_eq!(counts(&sync(&index, &site.url(""), json!({"depth": 9}))), [4, 0, 0, 0]);
    site.take_log();
    assert_eq!(counts(&sync(&index, &site.url("/#top"), json!({}))), [0, 0, 0, 4]);
    assert_eq!(
        Vec::from_iter(site.take_log().into_iter().filter(|request| request.ends_with("200"))),
        ["/robots.txt 200"]
    );

    site.page("/deep/b", "changed", &[]);
    let report = sync(&index, &site.url("/"), json!({}));
    assert_eq!((counts(&report), report.chunks_embedded), ([0, 1, 1, 2], 1));
    let hit = &index.search("changed").under_url(&site.url("/")).run().unwrap()[0];
    assert_eq!((&hit.source, &hit.metadata["ext"]), (&site.url("/deep/b"), &json!("html")));
}

#[test]
fn a_failure_removes_only_what_is_known_to_be_gone() {
    let (project, site) = (Project::new(), small_site());
    let index = project.open();
    sync(&index, &site.url("/"), json!({"depth": 9}));
    site.answer("/a", 403, "");
    let report = sync(&index, &site.url("/"), json!({}));
    assert_eq!((report.failed[0].source.clone(), report.removed), (site.url("/a"), 0));
    site.page("/", "home", &["a", "deep/b"]).answer("/deep/b", 404, "");
    assert_eq!(sync(&index, &site.url("/"), json!({})).removed, 1, "the page that is known to be gone");
    site.answer("/", 404, "");
    assert!(index.sync_url(&site.url("/")).unwrap_err().to_string().contains("404"));
    site.answer("/robots.txt", 501, "");
    assert!(index.sync_url(&site.url("/deep/b")).unwrap_err().to_string().contains("robots.txt cannot be read"));
    index.sync(project.path("")).unwrap();
    assert_eq!(paths(&index), ["/", "/a", "/deep/c.txt"]);
}

#[test]
fn a_page_that_two_addresses_lead_to_goes_with_the_last() {
    let (project, site) = (Project::new(), Site::start());
    let index = project.open();
    site.page("/shared", "shared", &[]);
    for start in ["/one", "/two"] {
        sync(&index, &site.page(start, start, &["/shared"]).url(start), json!({"depth": 1}));
    }
    for (start, left) in [("/one", 3), ("/two", 2)] {
        sync(&index, &site.page(start, start, &[]).url(start), json!({}));
        assert_eq!(paths(&index).len(), left);
    }
}

#[test]
fn a_sitemap_gives_its_pages_and_a_feed_its_entries_and_their_full_texts() {
    let (project, site) = (Project::new(), small_site());
    let list = |root: &str, paths: &[&str]| {
        format!(
            "<?xml version='1.0'?><{root}>{}</{root}>",
            String::from_iter(paths.iter().map(|path| format!("<x><loc>{}</loc></x>", site.url(path))))
        )
    };
    site.answer("/sitemap.xml", 200, list("sitemapindex", &["/part.xml"])).answer(
        "/part.xml",
        200,
        list("urlset", &["/a", "/deep/c.txt"]),
    );
    let index = project.open();
    sync(&index, &site.url("/sitemap.xml"), json!({}));
    assert_eq!(paths(&index), ["/a", "/deep/c.txt"]);
    for broken in ["<urlset><x><loc>", "<html>Down for maintenance"] {
        site.answer("/part.xml", 200, broken);
        assert_eq!(counts(&sync(&index, &site.url("/sitemap.xml"), json!({}))), [0; 4]);
    }

    let atom = "<?xml version='1.0'?><feed xmlns='http://www.w3.org/2005/Atom'>\
        <entry><id>1</id><title>Short</title><link href='/deep/b'/><summary>teaser</summary></entry>\
        <entry><id>2</id><title>Long</title><link href='/'/><content>everything</content></entry></feed>";
    sync(&index, &site.answer("/feed", 200, atom).url("/feed"), json!({}));
    assert_eq!(paths(&index), ["/a", "/deep/b", "/deep/c.txt", "/feed"]);
    assert_eq!(index.search("everything").run().unwrap()[0].location(), site.url("/feed#2"));
}

/// Every name leads to loopback, where one port stands for the internet. `turncoat.test` is public for a few lookups.
pub struct Pretence {
    pub public_port: u16,
    pub lookups_left: AtomicUsize,
}

impl Resolver for Pretence {
    fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let pretends = host == "turncoat.test"
            && self.lookups_left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_ok();
        Ok(vec![([127, 0, 0, 1], if pretends { self.public_port } else { port }).into()])
    }

    fn zone(&self, address: SocketAddr) -> Zone {
        if address.port() == self.public_port { Zone::Public } else { Zone::Private }
    }
}

#[test]
fn nothing_on_a_public_site_leads_to_a_private_address_or_a_file() {
    for lookups in 0..5 {
        let (project, public, private) = (Project::new(), Site::start(), Site::start());
        let mut registry = project.registry();
        registry.register(web_connector(Arc::new(Pretence { public_port: public.port, lookups_left: lookups.into() })));
        let index = project.open_with(project.options().model(MODEL).registry(registry));
        let file = format!("file://{}", project.write("secret.txt", "secret").path("secret.txt").display());
        private.page("/x", "secret", &[]);
        let targets = [
            format!("http://turncoat.test:{}/x", private.port),
            private.url("/x"),
            file.clone(),
            public.url("/out"),
            public.url("/ok"),
        ];
        let sitemap = String::from_iter(targets.iter().map(|target| format!("<loc>{target}</loc>")));
        public.answer("/map.xml", 200, format!("<urlset>{sitemap}</urlset>")).page("/ok", "fine", &[]);
        public.answer("/out", 302, private.url("/x")).answer("/file", 302, file);

        let report = sync(&index, &public.url("/map.xml"), json!({}));
        assert_eq!(paths(&index), ["/ok"]);
        assert!(
            report.skipped.iter().any(|notice| notice.source == private.url("/x") && notice.reason.contains("private"))
        );
        assert!(index.sync_url(&public.url("/out")).unwrap_err().to_string().contains("private"));
        assert!(index.sync_url(&public.url("/file")).unwrap_err().to_string().contains("no web address"));
        assert_eq!(private.take_log(), [""; 0]);

        // A private site may lead out, but then not back in.
        private.answer("/bounce", 302, public.url("/out"));
        assert!(index.sync_url(&private.url("/bounce")).unwrap_err().to_string().contains("private"));
        assert_eq!(sync(&index, &private.url("/x"), json!({})).added, 1);
    }
}

#[test]
fn a_password_goes_to_its_own_origin_and_into_no_name() {
    let (project, site, other) = (Project::new(), Site::start(), Site::start());
    site.answer("/map.xml", 200, format!("<urlset><loc>/a</loc><loc>{}</loc></urlset>", other.url("/b"))).page(
        "/a",
        "alpha",
        &[],
    );
    other.page("/b", "beta", &[]);
    let index = project.open();
    sync(&index, &site.url("/map.xml").replace("//", "//ada:sesame@"), json!({}));
    assert!(site.take_log().iter().all(|request| request.ends_with("authorised")));
    assert_eq!(other.take_log(), ["/b 200", "/robots.txt 404"]);
    let stored = index.snapshot().unwrap().sources("").unwrap().map(|entry| format!("{entry:?}")).collect::<String>();
    assert!(stored.contains("/map.xml") && !stored.contains("sesame"), "{stored}");
}
