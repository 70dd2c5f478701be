//! Declaring a family of evidence as an enum, so that nothing refers to a member by its number.

/// One variant of a [`family`].
#[derive(Clone, Copy)]
pub struct Member {
    /// As in the code, such as `Cue::Age`. Its prior is kept under this name.
    pub name: &'static str,
    /// What it looks at, in the words of an explanation.
    pub label: &'static str,
}

/// Declares an enum with a `COUNT`, and with `each`, which makes an array of one value for each variant. If the
/// variants have labels, it also has their `MEMBERS`. What is learned is saved in the order of the variants.
macro_rules! family {
    ($(#[$about:meta])* pub enum $family:ident { $($(#[$doc:meta])* $variant:ident,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy)]
        pub enum $family {
            $($(#[$doc])* $variant,)+
        }

        #[allow(dead_code, reason = "not every family needs both")]
        impl $family {
            pub const COUNT: usize = [$(Self::$variant),+].len();

            /// Unlike a loop, this lets the compiler resolve a `match` in a `value` that is inlined.
            #[inline(always)]
            pub fn each<T>(value: impl Fn(Self) -> T) -> [T; Self::COUNT] {
                [$(value(Self::$variant)),+]
            }
        }

        impl From<$family> for usize {
            #[inline]
            fn from(variant: $family) -> Self {
                variant as Self
            }
        }
    };
    ($(#[$about:meta])* pub enum $family:ident { $($(#[$doc:meta])* $variant:ident => $label:literal,)+ }) => {
        family! { $(#[$about])* pub enum $family { $($(#[$doc])* $variant,)+ } }

        impl $family {
            pub const MEMBERS: [$crate::percept::family::Member; Self::COUNT] = [$($crate::percept::family::Member {
                name: concat!(stringify!($family), "::", stringify!($variant)),
                label: $label,
            }),+];
        }
    };
}
pub(super) use family;
