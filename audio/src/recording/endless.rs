//! WAV files whose header does not state their length.

/// Rewrites the start of a file whose sound runs to its end though its header does not say so, and tells if it is one:
/// RF64, the form for over 4 GiB, or what a recorder leaves that is stopped before it has filled in the lengths.
pub(super) fn mend(head: &mut [u8]) -> bool {
    const ENDLESS: [u8; 4] = [0xFF; 4];
    let length = |at: usize| Some(u32::from_le_bytes(*head.get(at + 4..)?.first_chunk()?) as usize);
    let mut chunks = std::iter::successors(Some(12_usize), |&at| {
        at.checked_add(8)?.checked_add(length(at)?.checked_next_multiple_of(2)?)
    });
    let Some(data) = chunks.find(|&at| length(at).is_some() && head[at..].starts_with(b"data")) else { return false };
    let is_endless = match &head[..4] {
        b"RF64" | b"BW64" => true,
        b"RIFF" => length(data) == Some(0) && length(0) <= Some(data),
        _ => false,
    };
    if is_endless {
        head[..8].copy_from_slice([*b"RIFF", ENDLESS].as_flattened());
        head[data + 4..][..4].copy_from_slice(&ENDLESS);
    }
    is_endless
}
