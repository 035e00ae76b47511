//! Decodes the escapes in `$'...'`.

use std::iter::Peekable;
use std::str::Chars;

const NAMED: [(char, char); 9] = [
    ('a', '\x07'),
    ('b', '\x08'),
    ('e', '\x1b'),
    ('E', '\x1b'),
    ('f', '\x0c'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
    ('v', '\x0b'),
];

/// Returns `None` for a control escape such as `\cA`, and for bytes that are not UTF-8.
pub fn decode(written: &str) -> Option<String> {
    let mut chars = written.chars().peekable();
    let mut bytes = Vec::new();
    let push = |bytes: &mut Vec<u8>, c: char| bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
    while let Some(c) = chars.next() {
        if c != '\\' {
            push(&mut bytes, c);
        } else if let Some(octal) = number(&mut chars, 8, 3) {
            bytes.push(octal as u8);
        } else {
            match chars.next()? {
                'c' => return None,
                'x' => bytes.push(number(&mut chars, 16, 2)? as u8),
                'u' => push(&mut bytes, char::from_u32(number(&mut chars, 16, 4)?)?),
                'U' => push(&mut bytes, char::from_u32(number(&mut chars, 16, 8)?)?),
                c @ ('\\' | '\'' | '"' | '?') => push(&mut bytes, c),
                c => match NAMED.iter().find(|(name, _)| *name == c) {
                    Some((_, meaning)) => push(&mut bytes, *meaning),
                    None => ['\\', c].into_iter().for_each(|c| push(&mut bytes, c)),
                },
            }
        }
    }
    // A NUL ends the string, and the word goes on.
    String::from_utf8(bytes.into_iter().take_while(|byte| *byte != 0).collect()).ok()
}

fn number(chars: &mut Peekable<Chars>, radix: u32, max_digits: usize) -> Option<u32> {
    let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix));
    digits.take(max_digits).reduce(|number, digit| number * radix + digit)
}
