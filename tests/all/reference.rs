//! The reference and the README say what the program does.

use crate::harness::{FOXES, Service, are_alike};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

#[test]
fn the_committed_openapi_is_the_one_served() {
    let served = Service::start().text("/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write("proto-docs/openapi.json", &served).unwrap();
    }
    assert!(served == read("proto-docs/openapi.json"), "run `UPDATE_OPENAPI=1 cargo test` and review the change");
}

#[test]
fn every_metric_is_documented_with_its_type() {
    let service = Service::start();
    service.post("frames/frames", String::from_iter((0..50).map(|x| format!(r#"{{"values": {{"x": {x}}}}}"#))));
    service.post("fox/percepts", FOXES);
    let (scrape, page) = (service.text("/metrics"), read("proto-docs/metrics.md"));
    let exported = scrape.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' '));
    let documented = page.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
        Some((name, rest.split_once(' ')?.0))
    });
    let exported: BTreeSet<_> = exported.filter(|(name, _)| !name.starts_with("portent_process_")).collect();
    assert_eq!(exported, documented.collect());
}

#[test]
fn the_readme_shows_the_real_reply() {
    let readme = read("README.md");
    let between = |start, end| readme.split_once(start).unwrap().1.split_once(end).unwrap().0;
    let reply = Service::start().post(between("localhost:7470", "'"), between("-d '", "'"));
    assert!(are_alike(&reply, &serde_json::from_str(between("```json", "```")).unwrap()), "{reply}");
}
