//! Comparing the values of a category.

use crate::observation::Reading;
use compact_str::ToCompactString;

/// `3`, `3.0` and `"3"` are the same label.
pub fn is_same_label(one: &Reading, other: &Reading) -> bool {
    match (one, other) {
        (Reading::Text(text), Reading::Flag(flag)) | (Reading::Flag(flag), Reading::Text(text)) => {
            text.eq_ignore_ascii_case(&flag.to_compact_string())
        }
        _ => one == other || one.number().is_some_and(|number| other.number() == Some(number)),
    }
}
