//! A model's stream gives the same events however it is split.

#![no_main]

#[path = "../../llms/src/remote/events.rs"]
mod events;

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (size, stream) = input;
    let mut split = events::Events::default();
    let pieces = stream.chunks(usize::from(size) + 1).map(|piece| split.push(piece)).collect::<Option<Vec<_>>>();
    assert_eq!(pieces.map(|pieces| pieces.concat()), events::Events::default().push(stream));
});
