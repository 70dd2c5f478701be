//! Rewriting saved bytes from one layout to another, with no knowledge of the types that they came from.

use super::layout::{Kind, Layout};
use std::cell::OnceCell;

/// For the path of a new value, where it comes from.
pub type Moves<'a> = &'a [(&'a str, Source<'a>)];

/// Where a value of the new layout comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A path from the old value that its parent comes from; for an item, from the old item. The empty path is that
    /// value itself, which groups some of its fields. A path through an option that is none gives an empty value.
    Old(&'a str),
    /// It is new, and starts as zero, none or empty.
    Empty,
    /// An old number less the length of an old list. Both are fields of the value that its parent comes from.
    Surplus { number: &'a str, list: &'a str },
}

/// How to make one value of the new layout.
pub struct Conversion {
    /// Positions of parts, one below the other. None for a value that starts empty.
    source: Option<Vec<usize>>,
    rule: Rule,
    empty: Vec<u8>,
}

enum Rule {
    Copy,
    Fields(Vec<Conversion>),
    Items(Box<Conversion>),
    /// For each old variant, its new number.
    Variants(Vec<(usize, Conversion)>),
    /// The positions of the two fields.
    Surplus {
        number: usize,
        list: usize,
    },
}

/// Old bytes, split into their parts when first asked.
struct Value<'a> {
    layout: &'a Layout,
    bytes: &'a [u8],
    parts: OnceCell<Option<Vec<Value<'a>>>>,
}

impl Conversion {
    /// Fields and variants are matched by name, or else by position if the bytes are the same either way. Old fields
    /// with no match are dropped. The error is the path of a new value that has no source.
    pub fn new(old: &Layout, new: &Layout, moves: Moves) -> Result<Self, String> {
        Self::of_part(old, "", new, "", moves)
    }

    /// None if the bytes are not of the old layout.
    pub fn apply(&self, old: &Layout, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        self.write(&Value { layout: old, bytes, parts: OnceCell::new() }, &mut out).map(|()| out)
    }

    fn of_part(mut old: &Layout, usual: &str, new: &Layout, path: &str, moves: Moves) -> Result<Self, String> {
        let empty = new.empty();
        let from = match moves.iter().find(|(to, _)| *to == path).map_or(Source::Old(usual), |&(_, from)| from) {
            Source::Old(from) => from,
            Source::Empty => return Ok(Self { source: None, rule: Rule::Copy, empty }),
            Source::Surplus { number, list } => {
                let (number, list) = old.position(number).zip(old.position(list)).ok_or(path)?;
                return Ok(Self { source: Some(Vec::new()), rule: Rule::Surplus { number, list }, empty });
            }
        };
        let mut source = Vec::new();
        for name in from.split_terminator('.') {
            let at = old.position(name).filter(|_| matches!(old.kind, Kind::Struct | Kind::Option)).ok_or(path)?;
            source.push(at);
            old = &old.parts[at];
        }
        Ok(Self { source: Some(source), rule: Rule::new(old, new, path, moves)?, empty })
    }

    fn write(&self, mut value: &Value, out: &mut Vec<u8>) -> Option<()> {
        let mut write_empty = || {
            out.extend(&self.empty);
            Some(())
        };
        let Some(source) = &self.source else { return write_empty() };
        for &at in source {
            let Some(part) = value.parts()?.get(at) else { return write_empty() };
            value = part;
        }
        match &self.rule {
            Rule::Copy => out.extend(value.bytes),
            Rule::Fields(fields) => fields.iter().try_for_each(|field| field.write(value, out))?,
            Rule::Items(item) => {
                let (_, items) = value.count()?;
                out.extend(&value.bytes[..value.bytes.len() - items.len()]);
                value.parts()?.iter().try_for_each(|part| item.write(part, out))?;
            }
            Rule::Variants(variants) => {
                let (number, variant) = variants.get(value.count()?.0)?;
                postcard::to_io(number, &mut *out).ok()?;
                variant.write(value.parts()?.first()?, out)?;
            }
            &Rule::Surplus { number, list } => {
                let parts = value.parts()?;
                let (number, (len, _)) = (postcard::from_bytes::<u64>(parts[number].bytes).ok()?, parts[list].count()?);
                postcard::to_io(&number.checked_sub(len as u64)?, &mut *out).ok()?;
            }
        }
        Some(())
    }
}

impl Rule {
    fn new(old: &Layout, new: &Layout, path: &str, moves: Moves) -> Result<Self, String> {
        let below = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
        let has_moves = moves.iter().any(|(to, _)| to.starts_with(&below("")) && *to != path);
        if !has_moves && (old.kind, &old.parts) == (new.kind, &new.parts) {
            return Ok(Self::Copy);
        }
        let field = |new: &Layout| Conversion::of_part(old, &new.name, new, &below(&new.name), moves);
        let counterpart = |old: &Layout, new: &Layout| Conversion::of_part(old, "", new, &below(&new.name), moves);
        let variant = |old: &Layout| {
            let Layout { name, .. } = old;
            let number = new.position(name).ok_or_else(|| below(name))?;
            Ok((number, counterpart(old, &new.parts[number])?))
        };
        let by_name = match new.kind {
            Kind::Struct => new.parts.iter().map(field).collect::<Result<_, _>>().map(Self::Fields),
            _ if old.kind != new.kind => Err(path.into()),
            Kind::Enum => old.parts.iter().map(variant).collect::<Result<_, _>>().map(Self::Variants),
            _ => counterpart(&old.parts[0], &new.parts[0]).map(|item| Self::Items(item.into())),
        };
        by_name.or_else(|path| (!has_moves && old.signature() == new.signature()).then_some(Self::Copy).ok_or(path))
    }
}

impl<'a> Value<'a> {
    /// Its number of items or its variant, and the bytes after that.
    fn count(&self) -> Option<(usize, &'a [u8])> {
        let mut rest = self.bytes;
        Some((self.layout.take_count(&mut rest)?, rest))
    }

    fn parts(&self) -> Option<&[Self]> {
        let split = |layouts: &mut dyn Iterator<Item = &'a Layout>, mut rest| {
            layouts
                .map(|layout| Some(Self { layout, bytes: layout.take(&mut rest)?, parts: OnceCell::new() }))
                .collect()
        };
        let parts = self.parts.get_or_init(|| {
            let Layout { kind, parts, .. } = self.layout;
            if *kind == Kind::Struct {
                return split(&mut parts.iter(), self.bytes);
            }
            match (kind, self.count()?) {
                (Kind::Enum, (variant, rest)) => split(&mut std::iter::once(parts.get(variant)?), rest),
                (_, (count, rest)) => split(&mut std::iter::repeat_n(parts.first()?, count), rest),
            }
        });
        parts.as_deref()
    }
}
