//! Choosing the device, and the machine that the GPU is in.

use anyhow::Context;

use crate::kit::popups::Choice;
use crate::model::{Command, Feature, Model, Picker, Prompt};
use worker::Place;

/// The command that chooses them.
#[derive(Default)]
pub struct Devices;

impl Feature for Devices {
    const TITLE: &'static str = "Devices";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("choose-device", "D", "Choose the emulator, a GPU, both, or a remote", |_, model| choose(model)).hint("device"),
    ];
}

enum Picked {
    Device(device::Choice),
    Numbered,
    Place(Place),
    OtherPlace,
}

fn choose(model: &mut Model) {
    let run = &model.runs.request.run;
    let devices = [
        (device::Choice::Auto, "a GPU that matches the target, else the emulator"),
        (device::Choice::Emu, "the emulator"),
        (device::Choice::Hip(None), "the first GPU that matches"),
        (device::Choice::Both, "the emulator and then the GPU, compared"),
    ];
    let mut choices =
        Vec::from(devices.map(|(device, detail)| {
            Choice::new(device.to_string(), detail, Picked::Device(device))
        }));
    choices.push(Choice::new("hip:N", "one GPU, by its number", Picked::Numbered));
    let mut known = vec![run.remotes.first().cloned().unwrap_or_default()];
    for place in run.remotes.iter().chain(&model.settings.config.remotes).chain([&Place::default()])
    {
        if !known.contains(place) {
            known.push(place.clone());
            choices.push(Choice::new(
                place.to_string(),
                "use its GPUs",
                Picked::Place(place.clone()),
            ));
        }
    }
    choices.push(Choice::new(
        "remote",
        "a GPU behind a command, such as ssh HOST",
        Picked::OtherPlace,
    ));
    let picker = Picker::new("Device", choices, pick).starting_at(&run.device.to_string());
    model.push(picker);
}

fn pick(model: &mut Model, picked: Picked) {
    let run = &mut model.runs.request.run;
    match picked {
        Picked::Device(device) => run.device = device,
        Picked::Place(place) => {
            run.remotes.retain(|known| *known != place);
            run.remotes.insert(0, place);
            if run.device == device::Choice::Emu {
                run.device = device::Choice::Auto;
            }
        }
        Picked::Numbered => {
            return model.push(Prompt::new(
                "GPU number, as `wavebench doctor` lists them",
                "0",
                |model, text| {
                    let ordinal = text.trim().parse().ok().context("give a number, from 0")?;
                    pick(model, Picked::Device(device::Choice::Hip(Some(ordinal))));
                    Ok(())
                },
            ));
        }
        Picked::OtherPlace => {
            return model.push(Prompt::new("Command that leads to the GPU", "", |model, text| {
                let binary = model.settings.config.remotes.first().and_then(|it| it.binary.clone());
                pick(model, Picked::Place(Place { binary, ..Place::behind(text)? }));
                Ok(())
            }));
        }
    }
    model.runs.submit();
}

#[cfg(test)]
mod tests {
    use crate::testing::Workbench;

    #[test]
    fn a_remote_that_cannot_be_reached_says_so_and_the_emulator_is_a_key_away() {
        let mut bench = Workbench::sample("store");
        bench.keys("Dremote<enter>no-such-command node7<enter>");
        bench.shows("· no-such-command node7").shows("cannot start the GPU worker");
        bench
            .keys("D")
            .shows("this machine")
            .keys("emu<enter>")
            .shows("✓ pass")
            .lacks("cannot start");
    }

    #[test]
    fn the_configuration_names_the_remote() {
        let mut bench = Workbench::sample("store");
        std::fs::create_dir(bench.path("config")).unwrap();
        bench.save_outside("config/config.yaml", "remote: [no-such-command a, no-such-command b]");
        bench.shows("cannot start the GPU worker").keys("D").shows("no-such-command b");
        bench
            .keys("<esc>")
            .save_outside("config/config.yaml", "remote: ssh 'a")
            .shows("a quote is not closed");
    }
}
