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

/// A module's path from the crate's root.
type ModulePath = Vec<String>;

/// One name that a `use` brings in.
struct Import {
    path: Vec<String>,
    is_passed_on: bool,
}

fn gather_imports(path: &Path, module: ModulePath, all: &mut BTreeMap<ModulePath, Vec<Import>>) {
    for entry in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = entry.file_stem().unwrap().to_str().unwrap().to_owned();
        let inner = if ["mod", "lib"].contains(&&*stem) { module.clone() } else { [&module[..], &[stem]].concat() };
        if entry.is_dir() {
            gather_imports(&entry, inner, all);
            continue;
        }
        let (source, imports) = (source(&entry), all.entry(inner).or_default());
        for (at, word) in source.match_indices("use ") {
            let visibility = source[..at].rsplit('\n').next().unwrap().trim();
            if ["", "pub", "pub(crate)", "pub(super)"].contains(&visibility) {
                let paths = paths_in(source[at + word.len()..].split(';').next().unwrap());
                imports.extend(paths.into_iter().map(|path| Import { path, is_passed_on: !visibility.is_empty() }));
            }
        }
    }
}

/// The paths of a tree such as `a::{b, c::{d, e}}`.
fn paths_in(tree: &str) -> Vec<Vec<String>> {
    let (mut paths, mut path, mut groups) = (Vec::new(), Vec::new(), Vec::new());
    for part in format!("{tree},").split_inclusive(['{', '}', ',']) {
        let (names, mark) = part.split_at(part.len() - 1);
        let before = path.len();
        path.extend(names.split("::").filter_map(|name| name.split_whitespace().next()).map(String::from));
        if mark == "{" {
            groups.push(path.len());
            continue;
        }
        paths.extend((path.len() > before).then(|| path.clone()));
        groups.truncate(groups.len() - usize::from(mark == "}"));
        path.truncate(groups.last().copied().unwrap_or(0));
    }
    paths
}

/// The module that defines what a path names; none if that is outside the crate.
fn owner(from: &ModulePath, path: &[String], all: &BTreeMap<ModulePath, Vec<Import>>) -> Option<ModulePath> {
    let mut module = from.clone();
    for (at, name) in path.iter().enumerate() {
        match name.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if all.contains_key(&[&module[..], std::slice::from_ref(name)].concat()) => module.push(name.clone()),
            _ if at == 0 => return None,
            _ => match all.get(&module)?.iter().find(|import| import.path.last() == Some(name)) {
                Some(import) => return owner(&module, &import.path, all),
                None => break,
            },
        }
    }
    Some(module)
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut all = BTreeMap::new();
    gather_imports(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new(), &mut all);
    let imported = |(module, imports): (&ModulePath, &Vec<Import>)| {
        let owners = imports.iter().filter(|it| !it.is_passed_on).filter_map(|it| owner(module, &it.path, &all));
        (module.join("::"), Modules::from_iter(owners.filter(|owner| owner != module).map(|owner| owner.join("::"))))
    };
    let mut left = BTreeMap::from_iter(all.iter().map(imported));
    assert!(left["streams::registry"].contains("streams::worker") && left["model"].contains("percept::forecast"));
    // What cannot be taken away, from the files that import nothing upward, is in a circle or leads into one.
    while let Some(leaf) = left.iter().find(|(_, imports)| imports.iter().all(|it| !left.contains_key(it))) {
        left.remove(&leaf.0.clone());
    }
    assert!(left.is_empty(), "{left:#?}");
}
