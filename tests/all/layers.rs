//! The code imports only what docs/architecture.md allows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type Modules = BTreeSet<String>;

/// For each module of the map, those that it may import.
fn allowed(map: &str) -> BTreeMap<String, Modules> {
    let named = |cell: &str| -> Modules {
        cell.split('`')
            .skip(1)
            .step_by(2)
            .map(|name| name.trim_end_matches(".rs").trim_end_matches('/').into())
            .collect()
    };
    let rows = map.lines().skip_while(|line| !line.starts_with("| In `src/`")).skip(2);
    let cells = rows.take_while(|line| line.starts_with('|')).map(|line| Vec::from_iter(line.split('|')));
    cells.flat_map(|cells| named(cells[1]).into_iter().map(move |module| (module, named(cells[3])))).collect()
}

/// The source of a file, or of all the Rust under a folder, without comments and tests.
fn source(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| source(&entry.unwrap().path())).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let is_all_tests = path.ends_with("tests.rs") || text.contains("\n#[test]");
    let code = text
        .lines()
        .take_while(|line| !is_all_tests && *line != "mod tests {")
        .filter(|line| !line.trim().starts_with("//"));
    code.flat_map(|line| [line, "\n"]).collect()
}

fn paths_from(root: &str, source: &str) -> Modules {
    let first = |rest: &str| rest.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap().to_owned();
    let paths = |rest: &str| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').map(|path| first(path.trim())).collect(),
        None => vec![first(rest)],
    };
    source.split(&format!("{root}::")).skip(1).flat_map(paths).collect()
}

#[test]
fn each_module_imports_only_what_the_map_allows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let allowed = allowed(&fs::read_to_string(root.join("docs/architecture.md")).unwrap());
    let mut faults = Vec::new();
    for path in fs::read_dir(root.join("src")).unwrap().map(|entry| entry.unwrap().path()) {
        let (module, source) = (path.file_stem().unwrap().to_str().unwrap(), source(&path));
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let may_import = allowed.get(module).unwrap_or_else(|| panic!("the map lacks {module}"));
        let imports = paths_from("crate", &source);
        let forbidden = imports.iter().filter(|import| *import != module && !may_import.contains(*import));
        faults.extend(forbidden.map(|import| format!("{module} imports {import}")));
        if module == "model" || allowed["model"].contains(module) {
            let outside = ["tokio", "axum", "std::fs", "std::net", "Instant", "SystemTime"];
            faults.extend(outside.iter().filter(|it| source.contains(*it)).map(|it| format!("{module} uses {it}")));
        }
    }
    assert_eq!(faults, [] as [String; 0]);
}
