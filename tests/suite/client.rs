//! An editor's side of the conversation with `wavebench lsp`.

#![allow(dead_code, clippy::unwrap_used)]

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

/// A running server. Dropping this ends it.
pub struct Client {
    pub child: Child,
    pub input: Option<ChildStdin>,
    folder: PathBuf,
    messages: Receiver<Value>,
    /// The last that were published for each file.
    published: HashMap<String, Value>,
    /// Numbers requests and versions alike.
    count: u64,
}

impl Client {
    /// Starts `wavebench lsp`. Files are named from its folder, and positions count UTF-16 units.
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).unwrap() > 0 {
                let length: usize = header["Content-Length:".len()..].trim().parse().unwrap();
                let mut body = vec![0; length + 2];
                output.read_exact(&mut body).unwrap();
                _ = sender.send(serde_json::from_slice(&body).unwrap());
                header.clear();
            }
        });
        let folder = command.get_current_dir().unwrap().into();
        let input = child.stdin.take();
        let mut this = Self { child, input, folder, messages, published: HashMap::new(), count: 0 };
        this.ask("initialize", json!({"capabilities": {}}));
        this
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}", self.folder.join(name).display())
    }

    /// Sends anything, rightly framed.
    pub fn send(&mut self, body: impl AsRef<[u8]>) {
        let header = format!("Content-Length: {}\r\n\r\n", body.as_ref().len());
        self.input
            .as_ref()
            .unwrap()
            .write_all(&[header.as_bytes(), body.as_ref()].concat())
            .unwrap();
    }

    /// The limit only keeps a broken test from hanging.
    pub fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(Duration::from_secs(120));
        let message = message.unwrap_or_else(|_| panic!("nothing after {:#?}", self.published));
        if let Some(uri) = message["params"]["uri"].as_str() {
            self.published.insert(uri.into(), message["params"].clone());
        }
        message
    }

    /// The whole response.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.count += 1;
        let id = self.count;
        self.send(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
        std::iter::repeat_with(|| self.receive()).find(|message| message["id"] == id).unwrap()
    }

    /// The response to `textDocument/METHOD`.
    pub fn ask_of(&mut self, method: &str, name: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({"uri": self.uri(name)});
        self.ask(&format!("textDocument/{method}"), params)
    }

    /// Sends `textDocument/METHOD`, with a new version.
    pub fn tell(&mut self, method: &str, name: &str, mut params: Value) {
        self.count += 1;
        params["textDocument"]["uri"] = self.uri(name).into();
        params["textDocument"]["version"] = self.count.into();
        let method = format!("textDocument/{method}");
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    pub fn open(&mut self, name: &str) {
        let text = std::fs::read_to_string(self.folder.join(name)).unwrap();
        self.tell("didOpen", name, json!({"textDocument": {"languageId": "asm", "text": text}}));
    }

    /// Makes one change, and gives the file's findings after it.
    pub fn change(&mut self, name: &str, change: Value) -> Vec<Value> {
        self.tell("didChange", name, json!({"contentChanges": [change]}));
        let version = self.count;
        self.until(name, |published| published["version"] == version)
    }

    /// A file's findings, once one has this code.
    pub fn finding(&mut self, name: &str, code: &str) -> Value {
        let find = |all: &[Value]| all.iter().find(|it| it["code"] == code).cloned();
        find(&self.until(name, |it| find(it["diagnostics"].as_array().unwrap()).is_some())).unwrap()
    }

    fn until(&mut self, name: &str, holds: impl Fn(&Value) -> bool) -> Vec<Value> {
        let uri = self.uri(name);
        while !self.published.get(&uri).is_some_and(&holds) {
            self.receive();
        }
        self.published[&uri]["diagnostics"].as_array().unwrap().clone()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.input = None;
        _ = self.child.wait();
    }
}

/// Where the first `part` of a text starts.
pub fn position(text: &str, part: &str) -> Value {
    position_of(&text[..text.find(part).unwrap()])
}

/// The whole of the first `part`.
pub fn range(text: &str, part: &str) -> Value {
    let end = position_of(&text[..text.find(part).unwrap() + part.len()]);
    json!({"start": position(text, part), "end": end})
}

fn position_of(before: &str) -> Value {
    let line = before.rsplit('\n').next().unwrap();
    json!({"line": before.matches('\n').count(), "character": line.encode_utf16().count()})
}
