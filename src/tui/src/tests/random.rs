//! Every command, in any order and at any size.

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::kit::message::Message;
use crate::model::{Action, Model};
use crate::testing::Workbench;
use pipeline::codes::INTERNAL;

/// What popups get. None of it can spell a path outside the scratch folder.
const ANSWERS: [&str; 8] =
    ["<esc>", "<esc>", "<down>", "<down><enter>", "1<enter>", "中", "d", "f"];
const MOUSE: [MouseEventKind; 4] = [
    MouseEventKind::Down(MouseButton::Left),
    MouseEventKind::Drag(MouseButton::Left),
    MouseEventKind::ScrollUp,
    MouseEventKind::ScrollDown,
];
/// These lead to prompts that write a file in the working folder, or run what is typed.
const LEFT_OUT: [&str; 3] = ["open-kernel", "choose-device", "palette"];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_command_panics(
        sample in prop::sample::select(&["bug_hunt", "mfma_tile", "saxpy"][..]),
        steps in prop::collection::vec((0..10, any::<Index>(), 0..130u16, 0..36u16), 150),
    ) {
        let mut bench = Workbench::sample(sample);
        for (kind, index, column, row) in steps {
            match kind {
                0 => bench.resize(column, row),
                1 => {
                    let kind = *index.get(&MOUSE);
                    let modifiers = KeyModifiers::NONE;
                    bench.event(Event::Mouse(MouseEvent { kind, column, row, modifiers }))
                }
                _ if !bench.app.model.popups.is_empty() => bench.keys(ANSWERS[index.index(ANSWERS.len())]),
                _ => {
                    let Model { commands, panes, .. } = &bench.app.model;
                    let active = commands.all().iter().filter(|it| it.is_active(panes));
                    let active: Vec<_> = active.filter(|it| !LEFT_OUT.contains(&it.name)).collect();
                    let name = index.get(&active).name;
                    bench.act(Message::call(move |model: &mut Model| model.post(Action::Run(name))))
                }
            };
            prop_assert!(bench.app.model.findings.iter().all(|it| it.code != INTERNAL.name));
        }
    }
}
