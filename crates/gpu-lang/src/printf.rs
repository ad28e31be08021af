//! C's `printf`, for formats that a kernel chose and so cannot be handed to the C library.

/// The largest width or precision that is honoured.
const MAX_FIELD: usize = 4096;

/// A value that follows the format.
#[derive(Debug, Clone, Copy)]
pub enum Argument {
    /// An integer or an address, zero-extended.
    Integer(u64),
    /// A float of either width.
    Float(f64),
}

impl Argument {
    /// Its bits.
    pub fn bits(self) -> u64 {
        match self {
            Self::Integer(bits) => bits,
            Self::Float(value) => value.to_bits(),
        }
    }
}

#[derive(Default)]
struct Conversion<'a> {
    flags: &'a [u8],
    /// Negative to pad on the right.
    width: i64,
    precision: Option<usize>,
    /// The width of an integer.
    bits: u32,
    letter: u8,
}

fn split_while<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = rest;
    taken
}

/// Takes the conversion that follows a `%` off `text`. `star` supplies the numbers written as `*`.
fn conversion<'a>(text: &mut &'a [u8], mut star: impl FnMut() -> i32) -> Option<Conversion<'a>> {
    let mut number = |text: &mut &'a [u8]| {
        let limit = MAX_FIELD as i64;
        if let Some(rest) = text.strip_prefix(b"*") {
            *text = rest;
            return i64::from(star()).clamp(-limit, limit);
        }
        split_while(text, b"0123456789").iter().fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(limit))
    };
    let flags = split_while(text, b"-+ #0");
    let width = number(text);
    let mut precision = None;
    if let Some(rest) = text.strip_prefix(b".") {
        *text = rest;
        precision = usize::try_from(number(text)).ok();
    }
    let bits = match split_while(text, b"hlLjzt") {
        b"" => 32,
        b"h" => 16,
        b"hh" => 8,
        _ => 64,
    };
    let width = if flags.contains(&b'-') { -width.abs() } else { width };
    Some(Conversion { flags, width, precision, bits, letter: *text.split_off_first()? })
}

/// What a format takes an argument to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// An integer of at most 32 bits.
    Int,
    /// An integer of 64 bits, or a pointer.
    Wide,
    /// A float or a double.
    Float,
    /// A pointer to text.
    String,
}

/// The arguments that `format` asks for, in order.
pub fn wanted_arguments(mut format: &[u8]) -> Vec<Wanted> {
    let mut wanted = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        let star = || {
            wanted.push(Wanted::Int);
            0
        };
        let Some(found) = (byte == b'%').then(|| conversion(&mut format, star)).flatten() else { continue };
        wanted.push(match found.letter {
            b'%' => continue,
            b's' => Wanted::String,
            b'p' => Wanted::Wide,
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => Wanted::Float,
            _ if found.bits == 64 => Wanted::Wide,
            _ => Wanted::Int,
        });
    }
    wanted
}

/// The positions of the arguments that `format` prints as strings.
pub fn string_arguments(format: &[u8]) -> Vec<usize> {
    let wanted = wanted_arguments(format);
    (0..wanted.len()).filter(|&position| wanted[position] == Wanted::String).collect()
}

/// Appends the text of a call to `out`. A conversion that is unknown or lacks its argument stays as written.
pub fn format<'a>(
    mut text: &[u8],
    mut arguments: &[Argument],
    string: impl Fn(u64) -> Option<&'a [u8]>,
    out: &mut Vec<u8>,
) {
    while let Some(&byte) = text.split_off_first() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let before = text;
        let found = conversion(&mut text, || arguments.split_off_first().map_or(0, |star| star.bits() as i32));
        let done = found.and_then(|found| match found.letter {
            b'%' => Some(b"%".to_vec()),
            _ => found.apply(*arguments.split_off_first()?, &string),
        });
        out.extend(done.unwrap_or_else(|| [b"%", &before[..before.len() - text.len()]].concat()));
    }
}

impl Conversion<'_> {
    fn apply<'a>(&self, argument: Argument, string: impl Fn(u64) -> Option<&'a [u8]>) -> Option<Vec<u8>> {
        let bits = argument.bits();
        Some(match self.letter {
            b'c' => self.pad("", &[bits as u8], false),
            b's' => {
                let text = string(bits).unwrap_or(b"(null)");
                self.pad("", &text[..text.len().min(self.precision.unwrap_or(usize::MAX))], false)
            }
            b'p' if bits == 0 => self.pad("", b"(nil)", false),
            b'p' => self.pad("0x", format!("{bits:x}").as_bytes(), false),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => self.integer(bits),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => self.float(f64::from_bits(bits)),
            _ => return None,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let flagged = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        flagged.into_iter().find(|(applies, _)| *applies).map_or("", |(_, sign)| sign)
    }

    fn pad(&self, prefix: &str, body: &[u8], may_fill_with_zeros: bool) -> Vec<u8> {
        let (prefix, missing) =
            (prefix.as_bytes(), (self.width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len()));
        match (self.width < 0, may_fill_with_zeros && self.has(b'0')) {
            (true, _) => [prefix, body, &vec![b' '; missing]].concat(),
            (false, true) => [prefix, &vec![b'0'; missing], body].concat(),
            (false, false) => [&vec![b' '; missing], prefix, body].concat(),
        }
    }

    fn integer(&self, bits: u64) -> Vec<u8> {
        let spare = 64 - self.bits;
        let signed = (bits << spare) as i64 >> spare;
        let unsigned = bits << spare >> spare;
        let marked = |mark| if self.has(b'#') && unsigned != 0 { mark } else { "" };
        let (prefix, mut digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{}{unsigned:o}", marked("0"))),
            b'x' => (marked("0x"), format!("{unsigned:x}")),
            _ => (marked("0X"), format!("{unsigned:X}")),
        };
        if unsigned == 0 && self.precision == Some(0) && !(self.letter == b'o' && self.has(b'#')) {
            digits.clear();
        }
        let digits = format!("{digits:0>least$}", least = self.precision.unwrap_or(0));
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, value: f64) -> Vec<u8> {
        let size = value.abs();
        let precision = self.precision.unwrap_or(6);
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let suffixed = |(digits, exponent): (String, i32)| (digits, format!("e{exponent:+03}"));
        let (mut digits, suffix) = match self.letter.to_ascii_lowercase() {
            _ if !size.is_finite() => (String::new(), if size.is_nan() { "nan" } else { "inf" }.to_owned()),
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => suffixed(scientific(precision)),
            b'a' => {
                prefix += "0x";
                hexadecimal(size, self.precision)
            }
            _ => {
                let decimals = precision.max(1) - 1;
                let (digits, suffix) = match scientific(decimals) {
                    (_, exponent) if (-4..=decimals as i32).contains(&exponent) => {
                        (format!("{size:.*}", (decimals as i32 - exponent) as usize), String::new())
                    }
                    long => suffixed(long),
                };
                let keeps_zeros = self.has(b'#') || !digits.contains('.');
                (if keeps_zeros { digits } else { digits.trim_end_matches('0').trim_end_matches('.').into() }, suffix)
            }
        };
        if self.has(b'#') && size.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        let text = self.pad(&prefix, (digits + &suffix).as_bytes(), size.is_finite());
        if self.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }
}

/// The digits and the exponent of `%a`.
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    let biased = (size.to_bits() >> 52) as i32;
    let fraction = size.to_bits() & ((1 << 52) - 1);
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let mut significand = u64::from(biased != 0) << 52 | fraction;
    if let Some(kept @ ..13) = precision {
        let dropped = 52 - 4 * kept;
        significand += (1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
    }
    let all = format!("{:013x}", significand & ((1 << 52) - 1));
    let fraction = precision.map_or_else(|| all.trim_end_matches('0').into(), |kept| format!("{all:0<kept$.kept$}"));
    let point = if fraction.is_empty() { "" } else { "." };
    (format!("{}{point}{fraction}", significand >> 52), format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests {
    use super::Argument::{Float, Integer};
    use super::*;

    fn printed(text: &str, arguments: &[Argument]) -> String {
        let mut out = Vec::new();
        format(text.as_bytes(), arguments, |address| (address == 7).then_some(&b"seven"[..]), &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn integers_print_as_in_c() {
        let all = |bits| [Integer(bits); 7];
        assert_eq!(
            printed("%d|%+6d|%-5hhd|%06d|%.4d|%u|%lld", &all(0xffff_ff85)),
            "-123|  -123|-123 |-00123|-0123|4294967173|4294967173"
        );
        assert_eq!(printed("%#x|%#X|%#o|%c|% d|%8.3x|%p", &all(65)), "0x41|0X41|0101|A| 65|     041|0x41");
        assert_eq!(printed("[%.0d]%#x", &all(0)), "[]0");
    }

    #[test]
    fn floats_print_as_in_c() {
        let all = |value| [Float(value); 7];
        assert_eq!(
            printed("%f|%.0f|%e|%g|%#.0f|%08.2f|%a", &all(2.5)),
            "2.500000|2|2.500000e+00|2.5|2.|00002.50|0x1.4p+1"
        );
        assert_eq!(printed("%g|%G|%.2a", &all(999_999.5)), "1e+06|1E+06|0x1.e8p+19");
        assert_eq!(printed("%g %g %g", &[Float(1e-4), Float(1e-5), Float(100_000.0)]), "0.0001 1e-05 100000");
        assert_eq!(printed("%05f|%E", &all(f64::NEG_INFINITY)), " -inf|-INF");
    }

    #[test]
    fn strings_stars_and_mistakes() {
        assert_eq!(
            printed("%*.*s|%s|100%%", &[Integer(-5i32 as u64), Integer(3), Integer(7), Integer(0)]),
            "sev  |(null)|100%"
        );
        assert_eq!(printed("%n %d %", &[Integer(1)]), "%n %d %");
        assert_eq!(printed("%99999999999999999999d", &[Integer(1)]).len(), MAX_FIELD);
        assert_eq!(string_arguments(b"%d %% %*s %p %s"), [2, 4]);
    }
}
