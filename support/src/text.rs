//! Text for messages and names.

use std::cmp::Reverse;

/// `text` with one space between its words, and none around them.
pub fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// `text` with `mark` in the place of each of the `secrets`. The longest goes first, as one may be part of another.
pub fn without_secrets<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>, mark: &str) -> String {
    let mut secrets = Vec::from_iter(secrets.into_iter().filter(|secret| !secret.is_empty()));
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, mark))
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_begins_with_another_is_hidden_whole() {
        assert_eq!(without_secrets("abc and abcdef", ["abc", "", "abcdef"], "*"), "* and *");
    }
}
