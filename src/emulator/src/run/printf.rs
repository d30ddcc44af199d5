//! Turns a kernel's format string and arguments into text, with the C library's own `snprintf`.

use std::ffi::{CStr, CString};

/// A wider field is cut to this.
const MAX_FIELD_BYTES: usize = 4096;

/// Where a format's arguments come from.
trait Arguments {
    /// The bytes of the next number, or vector of numbers.
    fn number(&mut self) -> Option<&[u8]>;
    fn string(&mut self) -> Option<&CStr>;
}

/// HIP's: a qword for each number, and each string in place, padded to a qword.
struct Qwords<'a>(&'a [u8]);

/// OpenCL's, whose sizes the metadata lists.
struct Listed<'a>(std::vec::IntoIter<&'a [u8]>);

impl Arguments for Qwords<'_> {
    fn number(&mut self) -> Option<&[u8]> {
        self.0.split_off(..8)
    }

    fn string(&mut self) -> Option<&CStr> {
        let string = CStr::from_bytes_until_nul(self.0).ok()?;
        self.0.split_off(..(string.count_bytes() + 1).next_multiple_of(8))?;
        Some(string)
    }
}

impl Arguments for Listed<'_> {
    fn number(&mut self) -> Option<&[u8]> {
        self.0.next()
    }

    fn string(&mut self) -> Option<&CStr> {
        CStr::from_bytes_until_nul(self.0.next()?).ok()
    }
}

/// The text of one of HIP's messages: a format, and then its arguments.
pub fn of_message(message: &[u8]) -> String {
    let mut arguments = Qwords(message);
    let format = arguments.string().unwrap_or_default().to_string_lossy().into_owned();
    expand(&format, &mut arguments)
}

/// The text of OpenCL's records, up to about `limit` bytes. Each starts with the id of one of
/// `formats`, which read `ID:COUNT:SIZE:...:FORMAT`.
pub fn of_records(mut records: &[u8], formats: &[&str], limit: usize) -> String {
    let mut next = || {
        let id = u32::from_le_bytes(records.split_off(..4)?.try_into().ok()?);
        let described = formats.iter().find_map(|it| it.strip_prefix(&format!("{id}:")))?;
        let (count, mut rest) = described.split_once(':')?;
        let mut arguments = Vec::new();
        for _ in 0..count.parse::<usize>().ok()? {
            let (size, after) = rest.split_once(':')?;
            arguments.push(records.split_off(..size.parse().ok()?)?);
            rest = after;
        }
        let escapes = [("\\n", "\n"), ("\\r", "\r"), ("\\72", ":")];
        let format =
            escapes.iter().fold(rest.to_owned(), |text, (from, to)| text.replace(from, to));
        Some(expand(&format, &mut Listed(arguments.into_iter())))
    };
    let mut text = String::new();
    while let Some(more) = next().filter(|_| text.len() < limit) {
        text += &more;
    }
    text
}

/// As the runtime does, this stops where the arguments run out.
fn expand(mut format: &str, arguments: &mut dyn Arguments) -> String {
    let mut text = String::new();
    while let Some((plain, rest)) = format.split_once('%') {
        text += plain;
        let Some(end) = rest.find(|c| "%diouxXfFeEgGaAcspn".contains(c)) else { return text };
        let Some(field) = field(&rest[..end], rest.as_bytes()[end], arguments) else { return text };
        text += &field;
        format = &rest[end + 1..];
    }
    text + format
}

/// One conversion. `options` is what stands between the `%` and its letter.
fn field(options: &str, letter: u8, arguments: &mut dyn Arguments) -> Option<String> {
    let (layout, length) =
        options.split_at(options.find(char::is_alphabetic).unwrap_or(options.len()));
    // Only these characters reach C, so no format can make it take another argument.
    let mut start = String::from("%");
    for c in layout.chars() {
        match c {
            '*' => start += &(integer(arguments.number()?) as i32).clamp(-9999, 9999).to_string(),
            '0'..='9' | '.' | '-' | '+' | ' ' | '#' if start.len() < 12 => start.push(c),
            _ => return None,
        }
    }
    match letter {
        b'%' => return Some("%".into()),
        b's' => return through_c(&start, letter, Value::String(arguments.string()?)),
        _ => {}
    }
    // OpenCL's `%v4f` prints a vector. One of three elements takes the room of four.
    let count =
        length.strip_prefix('v').and_then(|it| it.trim_end_matches(['h', 'l']).parse().ok());
    let count: usize = count.unwrap_or(1);
    let bytes = arguments.number()?;
    let size = bytes
        .len()
        .checked_div(count.checked_next_power_of_two()?)
        .filter(|size| (1..=8).contains(size))?;
    let stated_bits = match length {
        _ if count > 1 => 8 * size,
        "hh" => 8,
        "h" => 16,
        "" => 32,
        _ => 64,
    };
    let unused = 64 - stated_bits.min(8 * size);
    let element = |bytes: &[u8]| {
        let bits = integer(bytes);
        let value = match (letter, size) {
            (b'n', _) => return Some(String::new()),
            (b'p', _) => return Some(format!("{bits:#x}")),
            (b'c', _) => Value::Character(bits as u8),
            (b'd' | b'i', _) => Value::Integer(((bits << unused) as i64 >> unused) as u64),
            (b'o' | b'u' | b'x' | b'X', _) => Value::Integer(bits << unused >> unused),
            (_, 2) => Value::Float(half::f16::from_bits(bits as u16).into()),
            (_, 4) => Value::Float(f32::from_bits(bits as u32).into()),
            _ => Value::Float(f64::from_bits(bits)),
        };
        through_c(&start, letter, value)
    };
    Some(bytes.chunks(size).take(count).map(element).collect::<Option<Vec<_>>>()?.join(","))
}

fn integer(little_endian: &[u8]) -> u64 {
    little_endian.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte))
}

/// An argument of the type that its conversion takes.
enum Value<'a> {
    Integer(u64),
    Character(u8),
    Float(f64),
    String(&'a CStr),
}

#[allow(unsafe_code)]
fn through_c(start: &str, letter: u8, value: Value) -> Option<String> {
    let length = if matches!(value, Value::Integer(_)) { "ll" } else { "" };
    let format = CString::new(format!("{start}{length}{}", char::from(letter))).ok()?;
    let mut text = [0_u8; MAX_FIELD_BYTES];
    let to = text.as_mut_ptr().cast();
    // SAFETY: the format has one conversion, the argument is of its type, and the size is the buffer's.
    unsafe {
        match value {
            Value::Integer(it) => libc::snprintf(to, text.len(), format.as_ptr(), it),
            Value::Character(it) => {
                libc::snprintf(to, text.len(), format.as_ptr(), libc::c_int::from(it))
            }
            Value::Float(it) => libc::snprintf(to, text.len(), format.as_ptr(), it),
            Value::String(it) => libc::snprintf(to, text.len(), format.as_ptr(), it.as_ptr()),
        }
    };
    Some(CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hip(format: &str, arguments: &[u64]) -> String {
        let mut message = format.as_bytes().to_vec();
        message.resize((format.len() + 1).next_multiple_of(8), 0);
        message.extend(arguments.iter().flat_map(|it| it.to_le_bytes()));
        of_message(&message)
    }

    #[test]
    fn conversions_are_those_of_c() {
        let arguments =
            [u32::MAX.into(), u64::MAX, 4, 0x1ff, 2.5_f64.to_bits(), u64::from(b'h') | 0x6900];
        assert_eq!(
            hip("%d %lu%% %*hhx %.2f %s!", &arguments),
            "-1 18446744073709551615%   ff 2.50 hi!"
        );
    }

    #[test]
    fn a_bad_format_prints_what_comes_before_it() {
        assert_eq!(hip("a%nb %d %d c", &[0, 7]), "ab 7 ");
        assert_eq!(hip("a %2$s", &[1, 2]), "a ");
        assert_eq!(hip("%99999d", &[1]).len(), MAX_FIELD_BYTES - 1);
    }

    #[test]
    fn records_go_by_the_sizes_in_the_metadata() {
        let records = [7, 3, 1.5_f32.to_bits(), 2.0_f32.to_bits()].map(u32::to_le_bytes).concat();
        assert_eq!(of_records(&records, &["7:2:4:8:%d\\72 %.1v2hlf\\n"], 99), "3: 1.5,2.0\n");
    }
}
