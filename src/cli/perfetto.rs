//! A timeline in the JSON trace format that Perfetto opens.

use serde_json::{Value, json};

use code_object::Program;
use timing::{Slice, Timeline};

/// One thread for each track. The format has no unit for cycles, so each is shown as a microsecond.
pub fn trace(timeline: &Timeline, program: &Program, gpu: &str) -> serde_json::Result<Vec<u8>> {
    let name = format!("one compute unit of {gpu}, estimated; 1 us is 1 cycle");
    let process = json!({"ph": "M", "pid": 0, "name": "process_name", "args": {"name": name}});
    let events = timeline.tracks.iter().zip(1..).flat_map(|(track, thread)| {
        let args = json!({"name": track.name});
        let label =
            json!({"ph": "M", "pid": 0, "tid": thread, "name": "thread_name", "args": args});
        [label].into_iter().chain(track.slices.iter().map(move |it| event(it, thread, program)))
    });
    let mut bytes = b"{\"traceEvents\":[".to_vec();
    serde_json::to_writer(&mut bytes, &process)?;
    for event in events {
        bytes.extend(b",\n");
        serde_json::to_writer(&mut bytes, &event)?;
    }
    bytes.extend(b"]}\n");
    Ok(bytes)
}

fn event(slice: &Slice, thread: u32, program: &Program) -> Value {
    let pc = slice.pc as usize;
    json!({
        "ph": "X",
        "pid": 0,
        "tid": thread,
        "ts": slice.start,
        "dur": slice.end - slice.start,
        "name": slice.activity.name(),
        "args": {
            "line": program.span(pc).map(|span| span.line),
            "instruction": program.code[pc].instruction.text,
        },
    })
}
