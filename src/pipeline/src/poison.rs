//! Finding out what a GPU wrote. It does not say, and a result can equal the poison by chance.
//!
//! Where poison is left, the launch runs again with every bit of the poison turned over. An element
//! that keeps its poison both times was never written.

use launch::{Buffer, ByteSet, Data, Dispatch, Outcome};

/// The same launch with the other poison, if `outcome` leaves it open what was written.
pub fn second_try(dispatch: &Dispatch, outcome: &Outcome) -> Option<Dispatch> {
    let is_in_doubt = |(buffer, after): (&Buffer, &Data)| {
        let element = buffer.element;
        // No arithmetic gives the NaN that a wide float is poisoned with.
        let can_coincide = !element.is_float() || element.size() <= 2;
        buffer.poisoned
            && can_coincide
            && element.unpack(&after.whole()).any(|it| it == element.poison())
    };
    let mut buffers = dispatch.buffers.iter().zip(&outcome.buffers);
    (outcome.written.is_empty() && buffers.any(is_in_doubt)).then(|| {
        let mut other = dispatch.clone();
        for buffer in other.buffers.iter_mut().filter(|buffer| buffer.poisoned) {
            buffer.bytes = buffer.bytes.whole().iter().map(|byte| !byte).collect::<Vec<_>>().into();
        }
        other
    })
}

/// The bytes of each buffer that one of the two runs changed.
pub fn written(runs: [(&Dispatch, &Outcome); 2]) -> Vec<Option<ByteSet>> {
    let [(dispatch, _), _] = runs;
    let of_buffer = |(index, buffer): (usize, &Buffer)| {
        let pairs = runs.map(|(dispatch, outcome)| {
            let whole =
                |data: &Data| if buffer.poisoned { data.whole() } else { Default::default() };
            (
                whole(&dispatch.buffers[index].bytes),
                outcome.buffers.get(index).map(whole).unwrap_or_default(),
            )
        });
        let is_changed =
            |at: usize| pairs.iter().any(|(before, after)| before.get(at) != after.get(at));
        buffer.poisoned.then(|| (0..buffer.bytes.len()).map(is_changed).collect())
    };
    dispatch.buffers.iter().enumerate().map(of_buffer).collect()
}
