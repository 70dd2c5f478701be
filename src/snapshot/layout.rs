//! The names and types of saved fields. Postcard writes neither, so each revision's are kept in `layouts/`.

use std::fmt;

/// One saved value. In a file, each is a line of `name: kind`, and its parts follow with one more tab.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// That of a field or variant, or else a position.
    pub name: String,
    pub kind: Kind,
    /// The fields of a struct, the variants of an enum, or the one item of an option, list or array.
    pub parts: Vec<Layout>,
}

/// How postcard writes a value.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// Also a `bool`.
    Byte,
    Unsigned,
    Signed,
    F32,
    F64,
    /// Also text.
    Bytes,
    Option,
    /// Also a map, whose items are pairs.
    List,
    #[strum(to_string = "{0}")]
    Array(usize),
    /// Also a tuple.
    Struct,
    Enum,
}

impl Layout {
    /// None if the text is not what [`Layout`]'s `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let mut root = Self { name: String::new(), kind: Kind::Struct, parts: Vec::new() };
        for line in text.lines() {
            let field = line.trim_start_matches('\t');
            let parent = (field.len()..line.len()).try_fold(&mut root, |parent, _| parent.parts.last_mut())?;
            let (name, kind) = field.split_once(": ")?;
            let kind = kind.parse().map(Kind::Array).or_else(|_| kind.parse()).ok()?;
            parent.parts.push(Self { name: name.into(), kind, parts: Vec::new() });
        }
        Some(root)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.parts.iter().position(|part| part.name == name)
    }

    /// Two layouts with the same signature read the same bytes, whatever their names and however their structs nest.
    pub fn signature(&self) -> String {
        let parts = self.parts.iter().map(Self::signature);
        match self.kind {
            Kind::Struct => parts.collect(),
            Kind::Array(len) => String::from_iter(parts).repeat(len),
            kind => format!("{kind}({})", Vec::from_iter(parts).join("|")),
        }
    }

    /// The bytes of the value that is all zero, none and empty, with the first variant of each enum.
    pub fn empty(&self) -> Vec<u8> {
        match self.kind {
            Kind::F32 => vec![0; 4],
            Kind::F64 => vec![0; 8],
            Kind::Struct => self.parts.iter().flat_map(Self::empty).collect(),
            Kind::Array(len) => self.parts[0].empty().repeat(len),
            Kind::Enum => [vec![0], self.parts[0].empty()].concat(),
            Kind::Byte | Kind::Unsigned | Kind::Signed | Kind::Bytes | Kind::Option | Kind::List => vec![0],
        }
    }

    /// Takes one value off the front of `bytes`. None if they do not hold one.
    pub fn take<'a>(&self, bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        let all = *bytes;
        match self.kind {
            Kind::Byte => _ = bytes.split_off(..1)?,
            Kind::F32 => _ = bytes.split_off(..4)?,
            Kind::F64 => _ = bytes.split_off(..8)?,
            Kind::Unsigned | Kind::Signed => _ = bytes.split_off(..=all.iter().position(|&byte| byte < 0x80)?)?,
            Kind::Bytes => _ = self.take_count(bytes).and_then(|len| bytes.split_off(..len))?,
            Kind::Option | Kind::List | Kind::Array(_) => {
                (0..self.take_count(bytes)?).try_for_each(|_| self.parts[0].take(bytes).map(drop))?
            }
            Kind::Struct => self.parts.iter().try_for_each(|part| part.take(bytes).map(drop))?,
            Kind::Enum => _ = self.parts.get(self.take_count(bytes)?)?.take(bytes)?,
        }
        Some(&all[..all.len() - bytes.len()])
    }

    /// Takes the number of items, or of an enum's variant.
    pub fn take_count(&self, bytes: &mut &[u8]) -> Option<usize> {
        if let Kind::Array(len) = self.kind {
            return Some(len);
        }
        let count;
        (count, *bytes) = postcard::take_from_bytes(bytes).ok()?;
        Some(count)
    }

    fn write_parts(&self, out: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        self.parts.iter().try_for_each(|part| {
            writeln!(out, "{}{}: {}", "\t".repeat(depth), part.name, part.kind)?;
            part.write_parts(out, depth + 1)
        })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_parts(out, 0)
    }
}
