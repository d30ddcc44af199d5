//! The language server, from a client of our own and from Neovim, and the commands made for editors.

use std::fs;
use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{Client, position, range};
use crate::support::{BINARY, Project, Ran, findings, fixture, line_of, repository};

const WAIT: &str = "  s_waitcnt vmcnt(0)\n";
const USE: &str = "v_fmac_f32 v2, s6, v1";

fn saxpy() -> String {
    fixture("samples/saxpy.s")
}

fn project(source: &str) -> Project {
    Project::with_kernel(source, &fixture("samples/saxpy.launch.yaml"))
}

fn open(project: &Project, name: &str) -> Client {
    let mut client = Client::start(project.command(&["lsp"]));
    client.open(name);
    client
}

/// saxpy, with a symbol and a macro in an include.
fn with_include() -> (Project, String, &'static str) {
    let include = ".set SHIFT, 2\n.macro scale to, by\n  v_fmac_f32 \\to, s6, \\by\n.endm\n";
    let source = saxpy().replace("\n.text\n", "\n.include \"parts.inc\"\n.text\n");
    let source = source.replace(USE, "scale v2, v1").replace("v0, 2, v0", "v0, SHIFT, v0");
    let project = project(&source);
    project.write("parts.inc", include);
    (project, source, include)
}

fn problems(all: &[Value]) -> Vec<&str> {
    let problems = all.iter().filter(|it| it["severity"].as_u64() < Some(3));
    problems.map(|it| it["code"].as_str().unwrap()).collect()
}

/// A text after a workspace edit. The text must be ASCII.
fn edited(text: &str, edits: &Value) -> String {
    let offset = |at: &Value| {
        let lines = text.split_inclusive('\n').take(at["line"].as_u64().unwrap() as usize);
        lines.map(str::len).sum::<usize>() + at["character"].as_u64().unwrap() as usize
    };
    let mut result = text.to_owned();
    for edit in edits.as_array().unwrap().iter().rev() {
        let bytes = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
        result.replace_range(bytes, edit["newText"].as_str().unwrap());
    }
    result
}

#[track_caller]
fn assert_has(value: &Value, part: &str) {
    assert!(value.to_string().contains(part), "no `{part}` in {value:#}");
}

#[test]
fn findings_follow_unsaved_text_and_the_verdict_follows_a_save() {
    let source = saxpy().replace(USE, &format!("/* é😀 */ {USE}"));
    let project = project(&source);
    let mut client = open(&project, "k.s");
    assert_has(&client.finding("k.s", "verdict"), "pass on the emulator, est. ");

    let found = client.change("k.s", json!({"range": range(&source, WAIT), "text": ""}));
    let cut = source.replace(WAIT, "");
    assert_eq!(found.len(), 1, "the old verdict must go: {found:#?}");
    assert_eq!(found[0]["range"]["end"], range(&cut, USE)["end"]);
    let related = &found[0]["relatedInformation"][0]["location"]["range"]["start"];
    assert_eq!(*related, position(&cut, "global_load_dword v2"));
    assert_eq!(fs::read_to_string(project.path("k.s")).unwrap(), source);

    let wrong = source.replace("v_fmac_f32", "v_mul_f32");
    assert_eq!(problems(&client.change("k.s", json!({"text": wrong}))), [""; 0]);
    project.write("k.s", &wrong);
    client.tell("didSave", "k.s", json!({}));
    assert_eq!(client.finding("k.s", "verdict")["severity"], 1);
}

#[test]
fn an_include_is_checked_as_part_of_its_kernel() {
    let (project, _, include) = with_include();
    let mut client = open(&project, "parts.inc");
    client.finding("k.s", "verdict");
    let broken = include.replace("v_fmac_f32", "v_fmac_f33");
    let found = client.change("parts.inc", json!({"text": broken}));
    assert_eq!(found[0]["range"]["start"], position(&broken, "v_fmac_f33"), "{found:#?}");
    assert!(client.change("parts.inc", json!({"text": include})).is_empty());
}

#[test]
fn fix_all_leaves_nothing_to_find() {
    let source = saxpy().replace(WAIT, "").replace("// i\n  s_waitcnt lgkmcnt(0)\n", "// i\n");
    let project = project(&source);
    let mut client = open(&project, "k.s");
    let params = json!({"range": range(&source, USE), "context": {"diagnostics": []}});
    let actions = client.ask_of("codeAction", "k.s", params)["result"].take();
    let uri = client.uri("k.s");
    for (action, left) in [(&actions[0], 1), (&actions[1], 0)] {
        let text = edited(&source, &action["edit"]["changes"][&uri]);
        assert_eq!(
            problems(&client.change("k.s", json!({"text": text}))).len(),
            left,
            "{action:#}"
        );
    }
}

#[test]
fn hover_and_hints_tell_of_the_code() {
    let (project, source, _) = with_include();
    let mut client = open(&project, "k.s");
    client.finding("k.s", "verdict");
    for (place, said) in [
        ("v_lshl_add_u32", "cycles"),
        ("s8, v0", "`s8` holds n"),
        ("s[4:5]   //", "holds x"),
        ("s_waitcnt vmcnt", "global_load_dword v2"),
        ("SHIFT", "`SHIFT` is 2"),
    ] {
        assert_has(
            &client.ask_of("hover", "k.s", json!({"position": position(&source, place)})),
            said,
        );
    }
    let hints = client.ask_of("inlayHint", "k.s", json!({"range": range(&source, &source)}));
    let at = |part| {
        let mut all = hints["result"].as_array().unwrap().iter();
        all.find(|hint| hint["position"]["line"] == position(&source, part)["line"]).unwrap()
    };
    assert_has(at("s_load_dword s8"), "\"n");
    assert_has(at("s_waitcnt vmcnt"), "stalls ");
    assert_has(&hints, "live, the peak");
}

#[test]
fn names_are_found_and_renamed_across_includes() {
    let (project, source, include) = with_include();
    let mut client = open(&project, "k.s");
    let at = |part| json!({"position": position(&source, part), "context": {"includeDeclaration": true}});
    let defined = client.ask_of("definition", "k.s", at("scale v2"));
    assert_eq!(
        defined["result"],
        json!([{"uri": client.uri("parts.inc"), "range": range(include, "scale")}])
    );
    assert_eq!(
        client.ask_of("references", "k.s", at(".Ldone"))["result"].as_array().unwrap().len(),
        2
    );
    assert_has(
        &client.ask_of("documentSymbol", "k.s", json!({}))["result"][0]["children"],
        ".Lbody",
    );

    let mut rename = |name: &str| {
        client.ask_of(
            "rename",
            "k.s",
            json!({"position": position(&source, "SHIFT"), "newName": name}),
        )
    };
    assert_has(&rename(".Ldone")["error"], "is taken");
    assert_has(&rename("v1")["error"], "other code");
    let changes = rename("LOG")["result"]["changes"].take();
    for (name, text) in [("k.s", &*source), ("parts.inc", include)] {
        assert_eq!(edited(text, &changes[client.uri(name)]), text.replace("SHIFT", "LOG"));
    }
}

#[test]
fn completion_suits_the_target_and_the_place() {
    let (project, source, _) = with_include();
    let mut client = open(&project, "k.s");
    let mut offers = |place: &str, label: &str| {
        let items =
            client.ask_of("completion", "k.s", json!({"position": position(&source, place)}));
        items["result"].as_array().unwrap().iter().any(|item| item["label"] == label)
    };
    assert!(offers("endpgm", "v_mfma_f32_16x16x16_f16") && offers("endpgm", "scale"));
    assert!(!offers("endpgm", "v_wmma_f32_16x16x16_f16"));
    assert!(offers("  // x[i]", "offset") || offers("  // x[i]", "offset:"));
    assert!(offers("HIFT", "SHIFT") && offers("rodata", ".rept"));
    assert!(offers("amdhsa_accum_offset", ".amdhsa_group_segment_fixed_size"));
}

#[test]
fn a_python_launch_file_is_never_run() {
    let project = Project::new();
    project.write("k.s", saxpy());
    project.write("k.launch.py", "open('ran', 'w')\n");
    let mut client = open(&project, "k.launch.py");
    client.open("k.s");
    client.tell("didSave", "k.launch.py", json!({}));
    client.finding("k.s", "verdict");
    assert!(!project.path("ran").exists());
}

#[test]
fn malformed_messages_and_places_are_survived() {
    let source = saxpy().replace("// bytes", "// é😀\r中\u{feff}");
    let project = project(&source);
    let mut client = open(&project, "k.s");
    for body in [&b"{"[..], b"[]", b"\xff\xfe", b"", b"{\"id\": {}, \"method\": 3}"] {
        client.send(body);
        while client.receive()["error"]["code"] != -32700 {}
    }
    assert_eq!(client.ask("nonsense", json!(null))["error"]["code"], -32601);
    assert_eq!(client.ask("textDocument/hover", json!(7))["error"]["code"], -32602);
    client.tell("didChange", "k.s", json!({"contentChanges": 3}));
    client.tell("didChange", "never.s", json!({"contentChanges": [{"text": "x"}]}));

    let line = position(&source, "é")["line"].as_u64().unwrap();
    let places = (36..48).map(|character| (line, character));
    for (line, character) in places.chain([(line + 1, 1), (9999, 0), (u32::MAX.into(), u32::MAX)]) {
        let at = json!({"line": line, "character": character});
        let range = json!({"start": at, "end": {"line": line, "character": 1}});
        client.change("k.s", json!({"range": range, "text": "😀é"}));
        let context = json!({"diagnostics": [], "includeDeclaration": true, "triggerKind": 1});
        let params = json!({"position": at, "range": range, "context": context});
        for method in ["hover", "completion", "definition", "references", "inlayHint", "codeAction"]
        {
            assert_eq!(client.ask_of(method, "k.s", params.clone()).get("error"), None);
        }
    }
    client.ask("shutdown", json!(null));
    client.send(r#"{"jsonrpc": "2.0", "method": "exit"}"#);
    assert!(client.child.wait().unwrap().success());
}

#[test]
fn a_vanished_client_leaves_no_process() {
    let endless = saxpy().replace("  s_endpgm", "  s_branch .Ldone");
    for last_words in ["", "Content-Length: 90\r\n\r\n{", "Content-Length: 99999999999999\r\n\r\n"]
    {
        let project = project(&endless);
        let mut client = open(&project, "k.s");
        client.change("k.s", json!({"text": endless}));
        client.tell("didSave", "k.s", json!({}));
        client.ask("nonsense", json!(null));
        let folder = project.path("").canonicalize().unwrap();
        let running = || {
            let folders = fs::read_dir("/proc").unwrap().flatten().map(|it| it.path().join("cwd"));
            folders.filter(|it| fs::read_link(it).is_ok_and(|it| it == folder)).count()
        };
        assert!(running() > 1, "it should have workers");
        client.input.take().unwrap().write_all(last_words.as_bytes()).unwrap();
        assert_eq!(client.child.wait().unwrap().code(), Some(1));
        let since = Instant::now();
        while running() > 0 {
            assert!(since.elapsed() < Duration::from_secs(60));
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

#[test]
#[ignore = "needs Neovim, at the path in NEOVIM"]
fn neovim_types_away_a_wait_and_applies_the_fix() {
    let project = project(&saxpy());
    // The set-up is the manual's own.
    let guide = fixture("docs/guides/editors.md");
    project.write("init.lua", guide.split("```lua").nth(1).unwrap().split("```").next().unwrap());
    let mut neovim = project.program(std::env::var_os("NEOVIM").expect("NEOVIM is not set"));
    let folder = std::path::Path::new(BINARY).parent().unwrap().display();
    neovim.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    neovim.args(["--clean", "--headless", "-u", "init.lua", "-l"]);
    let ran = Ran::of(neovim.arg(repository("tests/editors/neovim.lua")));
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    assert_eq!(fs::read_to_string(project.path("k.s")).unwrap(), saxpy());
}

#[test]
fn fix_mends_every_file_and_keeps_its_line_ends() {
    let (project, source, _) = with_include();
    let source = source.replace('\n', "\r\n");
    let broken =
        source.replace("  s_waitcnt vmcnt(0)\r\n", "").replace("free_vgpr 3", "free_vgpr 2");
    project.write("k.s", &broken);
    let report = project.report(&["fix", "k.s"]);
    assert_eq!((findings(&report), report["fixed"].as_array().unwrap().len()), (vec![], 2));
    assert_eq!(
        fs::read_to_string(project.path("k.s")).unwrap(),
        broken.replace("free_vgpr 2", "free_vgpr 3")
    );
    assert!(fs::read_to_string(project.path("parts.inc")).unwrap().contains(WAIT));

    let misspelt = source.replace("s_endpgm", "s_endpgn");
    project.write("k.s", &misspelt);
    assert_eq!(project.run(&["fix", "k.s"]).status, 1);
    assert_eq!(fs::read_to_string(project.path("k.s")).unwrap(), misspelt);
}

#[test]
fn the_short_format_has_a_line_for_each_finding() {
    let source = saxpy().replace(WAIT, "");
    let ran = project(&source).run(&["check", "k.s", "--message-format", "short"]);
    let all = ran.stdout + &ran.stderr;
    let lines: Vec<&str> = all.lines().filter(|line| line.starts_with("k.s:")).collect();
    assert!(lines[0].starts_with(&format!("k.s:{}:1: error: ", line_of(&source, USE))), "{all}");
    assert!(lines[0].ends_with(']') && !all.contains('|'), "{all}");
}

#[test]
fn the_schema_knows_every_key_of_the_samples() {
    let schema: Value = serde_json::from_str(&Project::new().run(&["schema"]).stdout).unwrap();
    let text = schema.to_string();
    for reference in text.split("\"$ref\":\"#").skip(1) {
        assert!(schema.pointer(reference.split('"').next().unwrap()).is_some(), "{reference}");
    }
    for sample in ["saxpy", "gemm", "split_k"] {
        let launch = fixture(&format!("samples/{sample}.launch.yaml"));
        let words =
            launch.lines().flat_map(|line| line.split('#').next().unwrap().split([' ', '{']));
        for key in words
            .filter_map(|word| word.strip_suffix(':'))
            .filter(|it| it.starts_with(char::is_lowercase))
        {
            assert!(text.contains(&format!("\"{key}\":{{")), "{key}");
        }
    }
}
