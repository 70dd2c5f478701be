//! Amounts that are written with their unit, such as `12%` or `21.5 °C`.

use crate::observation::Name;

const CURRENCIES: [char; 8] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺'];
const SIGNS: [char; 7] = ['%', '‰', '°', 'º', '℃', '℉', 'Ω'];
/// Any other word after a number may as well be part of a name, as in `2 High` or `1.6 TDI`.
const SYMBOLS: &str = "nm µm μm mm cm m km in ft yd mi m2 m² m3 m³ ml mL l L gal µg μg mg g kg t oz lb lbs \
    ns µs μs us ms s sec min h hr hrs d days Hz kHz MHz GHz rpm bpm fps kph mph kn kt kts knots deg degC degF rad C F K \
    Pa hPa kPa MPa mbar bar psi mmHg inHg N kN Nm J kJ kcal mW W kW MW Wh kWh MWh VA kVA mV V kV mA A mAh Ah ohm \
    dB dBA dBm lx lux ppm ppb mol mmol B kB KB MB GB TB KiB MiB GiB TiB bps kbps Mbps Gbps kbit Mbit \
    USD EUR GBP JPY CHF CAD AUD CNY INR kr zł k M G";
/// These make a multiple of another unit, as in `5 kW`, or of none, as in `1.2 K`.
const PREFIXES: [char; 9] = ['k', 'K', 'M', 'G', 'T', 'B', 'h', 'm', 'µ'];

/// Whether amounts can be compared. A bare number, whose unit is empty, goes with any unit that is no multiple.
pub fn agree(one: &str, other: &str) -> bool {
    let is_multiple = |unit: &str| match unit.split('/').next().and_then(|unit| unit.strip_prefix(PREFIXES)) {
        Some("") => !unit.starts_with(['m', 'h']),
        Some(base) => is_unit(base) || ["bit", "iB"].contains(&base),
        None => false,
    };
    one == other || (one.is_empty() || other.is_empty()) && !is_multiple(one) && !is_multiple(other)
}

/// What may be a number, and the unit that was before or after it.
pub fn split(text: &str) -> Option<(Name, Name)> {
    let (sign, unsigned) = text.strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
    if let Some(amount) = unsigned.strip_prefix(CURRENCIES) {
        return Some(([sign, amount.trim_start()].concat().into(), unsigned[..unsigned.len() - amount.len()].into()));
    }
    let is_in_unit = |it: char| it.is_alphabetic() || SIGNS.contains(&it) || CURRENCIES.contains(&it);
    let is_exponent = |at: usize| {
        let after = text[at..].strip_prefix(['e', 'E']).map(|rest| rest.trim_start_matches(['+', '-']));
        after.is_some_and(|after| after.starts_with(|it: char| it.is_ascii_digit()))
    };
    let start = text.match_indices(is_in_unit).map(|(at, _)| at).find(|&at| !is_exponent(at));
    let (amount, unit) = text.split_at(start.filter(|&at| at > 0)?);
    // One letter right after a whole number is more often a code, such as 5G or 12A.
    let is_code =
        unit.len() == 1 && unit.starts_with(char::is_alphabetic) && amount.bytes().all(|it| it.is_ascii_digit());
    (!is_code && unit.splitn(3, '/').all(is_unit)).then(|| (amount.trim_end().into(), spelled(unit)))
}

/// One spelling for all that look alike.
fn spelled(unit: &str) -> Name {
    let plain = |it| match it {
        '℃' => "°C".into(),
        '℉' => "°F".into(),
        'º' => "°".into(),
        'μ' => "µ".into(),
        it => compact_str::format_compact!("{it}"),
    };
    unit.chars().filter(|it| !it.is_whitespace()).map(plain).collect()
}

fn is_unit(text: &str) -> bool {
    let is_listed = |text: &str| SYMBOLS.split(' ').any(|symbol| symbol == text);
    let after_sign = text.strip_prefix(SIGNS).or_else(|| text.strip_prefix(CURRENCIES)).map(str::trim_start);
    after_sign.map_or_else(|| is_listed(text), |rest| ["", "C", "F", "RH"].contains(&rest))
}
