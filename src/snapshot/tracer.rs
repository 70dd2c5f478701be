//! Finding a type's layout, by letting it deserialize itself from sample values.

use super::layout::{Kind, Layout};
use serde::de::value::{Error, U32Deserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

/// Text that every saved type accepts, patterns too.
const SAMPLE_TEXT: &str = "(a)";

/// Each pass takes one variant of each enum, so it may need several.
pub fn layout_of<T: DeserializeOwned>() -> Layout {
    let mut root = Tracer::default();
    while !root.is_complete() {
        T::deserialize(&mut root).expect("saved types accept the samples");
    }
    root.into_layout()
}

#[derive(Default)]
struct Tracer {
    name: String,
    kind: Option<Kind>,
    parts: Vec<Tracer>,
}

struct Parts<'a>(std::slice::IterMut<'a, Tracer>);

impl Tracer {
    fn is_complete(&self) -> bool {
        self.kind.is_some() && self.parts.iter().all(Self::is_complete)
    }

    fn set(&mut self, kind: Kind, names: impl IntoIterator<Item: ToString>) -> &mut [Self] {
        if self.kind.replace(kind).is_none() {
            self.parts = names.into_iter().map(|name| Self { name: name.to_string(), ..Self::default() }).collect();
        }
        &mut self.parts
    }

    fn into_layout(self) -> Layout {
        let (kind, mut parts) = (self.kind.unwrap(), Vec::from_iter(self.parts.into_iter().map(Self::into_layout)));
        let is_like_first = |part: &Layout| (part.kind, &part.parts) == (parts[0].kind, &parts[0].parts);
        if kind == Kind::Struct && parts.len() > 2 && parts[0].name == "0" && parts.iter().all(is_like_first) {
            let kind = Kind::Array(parts.len());
            parts = vec![Layout { name: "item".into(), ..parts.swap_remove(0) }];
            return Layout { name: self.name, kind, parts };
        }
        Layout { name: self.name, kind, parts }
    }
}

macro_rules! samples {
    ($($deserialize:ident: $kind:ident, $visit:ident($($sample:expr)?);)*) => {$(
        fn $deserialize<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.kind = Some(Kind::$kind);
            visitor.$visit($($sample)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Tracer {
    type Error = Error;

    samples! {
        deserialize_bool: Byte, visit_bool(false);
        deserialize_u8: Byte, visit_u8(1);
        deserialize_i8: Byte, visit_i8(1);
        deserialize_u16: Unsigned, visit_u16(1);
        deserialize_u32: Unsigned, visit_u32(1);
        deserialize_u64: Unsigned, visit_u64(1);
        deserialize_u128: Unsigned, visit_u128(1);
        deserialize_i16: Signed, visit_i16(1);
        deserialize_i32: Signed, visit_i32(1);
        deserialize_i64: Signed, visit_i64(1);
        deserialize_f32: F32, visit_f32(1.0);
        deserialize_f64: F64, visit_f64(1.0);
        deserialize_str: Bytes, visit_str(SAMPLE_TEXT);
        deserialize_string: Bytes, visit_str(SAMPLE_TEXT);
        deserialize_bytes: Bytes, visit_bytes(&[]);
        deserialize_byte_buf: Bytes, visit_bytes(&[]);
        deserialize_unit: Struct, visit_unit();
    }

    serde::forward_to_deserialize_any!(char unit_struct identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(de::Error::custom(format!("`{}` is of a type that has no layout", self.name)))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(&mut self.set(Kind::Option, ["item"])[0])
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Parts(self.set(Kind::List, ["item"]).iter_mut()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(Parts(self.set(Kind::List, ["item"])[0].set(Kind::Struct, 0..2).iter_mut()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Parts(self.set(Kind::Struct, 0..len).iter_mut()))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Parts(self.set(Kind::Struct, fields).iter_mut()))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: &[&str], visitor: V) -> Result<V::Value, Error> {
        self.set(Kind::Enum, variants);
        visitor.visit_enum(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        self.0.next().map(|part| seed.deserialize(part)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(self.0.next().unwrap())
    }
}

impl<'de> de::EnumAccess<'de> for &mut Tracer {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self), Error> {
        let at = self.parts.iter().position(|variant| !variant.is_complete()).unwrap_or(0);
        Ok((seed.deserialize(U32Deserializer::new(at as u32))?, &mut self.parts[at]))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Tracer {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        de::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_tuple(self, len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&str], visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self, "", fields, visitor)
    }
}
