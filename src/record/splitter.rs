//! Finding where each record of a file starts and ends, without parsing it.
//!
//! A record is a JSON object on any number of lines. Records follow one another, as in JSON Lines, or
//! are the items of a JSON array.

use std::io::{self, BufRead};

/// A place in a file.
#[derive(Clone, Copy)]
pub struct Place {
    /// From 1.
    pub line: usize,
    /// The bytes before it on its line.
    pub indent: usize,
}

impl Place {
    pub const START: Self = Self { line: 1, indent: 0 };

    fn pass(&mut self, bytes: &[u8]) {
        match bytes.iter().filter(|&&byte| byte == b'\n').count() {
            0 => self.indent += bytes.len(),
            lines => {
                self.line += lines;
                self.indent = bytes.iter().rev().take_while(|&&byte| byte != b'\n').count();
            }
        }
    }
}

pub struct Splitter<Text> {
    text: Text,
    place: Place,
    is_in_array: bool,
}

impl<Text: BufRead> Splitter<Text> {
    pub fn new(text: Text) -> Self {
        Self { text, place: Place::START, is_in_array: false }
    }

    /// The next record's place and bytes, cut off soon after `limit`. What is no object ends with its
    /// line, and is left for the parser to refuse.
    pub fn next_record(&mut self, limit: usize) -> io::Result<Option<(Place, Vec<u8>)>> {
        if !self.skip_to_record()? {
            return Ok(None);
        }
        let (start, mut nesting, mut bytes) = (self.place, Nesting::default(), Vec::new());
        while bytes.len() < limit {
            let chunk = self.text.fill_buf()?;
            let last = chunk.iter().position(|&byte| nesting.ends_with(byte));
            let taken = last.map_or(chunk.len(), |last| last + 1);
            bytes.extend_from_slice(&chunk[..taken]);
            self.text.consume(taken);
            if last.is_some() || taken == 0 {
                break;
            }
        }
        self.place.pass(&bytes);
        Ok(Some((start, bytes)))
    }

    /// Returns whether there is another.
    fn skip_to_record(&mut self) -> io::Result<bool> {
        while let Some(&byte) = self.text.fill_buf()?.first() {
            match (byte, self.is_in_array) {
                (b'[', false) | (b']', true) => self.is_in_array ^= true,
                (b',', true) => {}
                _ if byte.is_ascii_whitespace() => {}
                _ => return Ok(true),
            }
            self.place.pass(&[byte]);
            self.text.consume(1);
        }
        Ok(false)
    }
}

/// How far into a record some bytes lead.
#[derive(Default)]
struct Nesting {
    open_objects: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// Takes the next byte, and returns whether it is the record's last.
    #[inline]
    fn ends_with(&mut self, byte: u8) -> bool {
        let is_escaped = std::mem::take(&mut self.is_escaped);
        // Quotes are too common for a branch.
        self.is_in_string ^= (byte == b'"') & !is_escaped;
        if !MATTERS[usize::from(byte)] {
            return false;
        }
        match (byte, self.is_in_string) {
            // No string goes on past its line, so that record is broken.
            (b'\n', _) => return self.is_in_string || self.open_objects == 0,
            (b'\\', true) => self.is_escaped = !is_escaped,
            (b'{', false) => self.open_objects += 1,
            (b'}', false) => {
                self.open_objects = self.open_objects.saturating_sub(1);
                return self.open_objects == 0;
            }
            _ => {}
        }
        false
    }
}

/// By byte: whether it is a brace, a backslash or a line end.
static MATTERS: [bool; 256] = {
    let mut table = [false; 256];
    (table[b'{' as usize], table[b'}' as usize]) = (true, true);
    (table[b'\\' as usize], table[b'\n' as usize]) = (true, true);
    table
};
