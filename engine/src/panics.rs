//! Keeps a panic in another's code from ending the work around it.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs code that may panic on bad input, such as a parser. The error is the message of its panic.
pub fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        message.unwrap_or("no message").to_owned()
    })
}
