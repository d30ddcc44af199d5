//! The conversation: what the server offers, and who answers each message.

use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use crossbeam_channel::unbounded;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as note, Notification as _};
use lsp_types::request::{self as ask, Request as _};
use lsp_types::{DidChangeTextDocumentParams, DidOpenTextDocumentParams, TextDocumentIdentifier};
use serde::Deserialize;
use serde_json::{Value, json};

use super::completion::Vocabulary;
use super::findings::Published;
use super::kernel::Launched;
use super::text::{Encoding, path_of};
use super::transport::{receive, send};
use super::workspace::{Document, Workspace};
use super::{actions, hints, hover, navigation};
use base::Cancel;
use base::files::real_path;

enum Event {
    Message(Message),
    Launched(std::path::PathBuf, u64, Launched),
    /// The editor has gone.
    Closed,
}

struct Server {
    workspace: Workspace,
    published: Published,
    vocabulary: Vocabulary,
    /// Whether the editor can be told that its hints are out of date.
    refreshes_hints: bool,
    is_shut_down: bool,
}

/// Why a request has no answer.
type Refusal = (ErrorCode, String);

/// Serves until the editor says to exit, or goes away.
pub fn serve() -> ExitCode {
    let (sender, events) = unbounded();
    let cancel = Cancel::default();
    let (results, gone) = (sender.clone(), cancel.clone());
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = receive(&mut input) {
            _ = sender.send(Event::Message(message));
        }
        gone.cancel();
        sender.send(Event::Closed)
    });
    let deliver =
        move |path, revision, launched| _ = results.send(Event::Launched(path, revision, launched));
    let mut server = Server {
        workspace: Workspace::new(Arc::new(deliver), cancel),
        published: Published::default(),
        vocabulary: Vocabulary::default(),
        refreshes_hints: false,
        is_shut_down: false,
    };
    for event in &events {
        match event {
            Event::Message(Message::Request(request)) => server.answer(request),
            Event::Message(Message::Notification(it)) if it.method == note::Exit::METHOD => break,
            Event::Message(Message::Notification(it)) => _ = server.take(it),
            Event::Message(Message::Response(_)) => {}
            Event::Launched(path, revision, launched) => {
                server.take_launch(&path, revision, launched)
            }
            Event::Closed => break,
        }
        // A burst of keys is checked once.
        if events.is_empty() {
            server.catch_up();
            server.workspace.kernels.values_mut().for_each(|kernel| kernel.warm_up());
        }
    }
    if server.is_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Reads a request's parameters, and writes its result.
fn with<R: ask::Request>(
    params: Value,
    answer: impl FnOnce(R::Params) -> Result<R::Result, String>,
) -> Result<Value, Refusal> {
    let params = serde_json::from_value(params)
        .map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    Ok(json!(answer(params).map_err(|why| (ErrorCode::RequestFailed, why))?))
}

impl Server {
    fn catch_up(&mut self) {
        self.workspace.check();
        if !self.workspace.cancel.is_cancelled() {
            self.published.update(&self.workspace);
        }
    }

    fn answer(&mut self, Request { id, method, params }: Request) {
        self.catch_up();
        let Self { workspace, vocabulary, .. } = self;
        let result = match &*method {
            _ if self.is_shut_down => {
                Err((ErrorCode::InvalidRequest, "the server has been shut down".into()))
            }
            ask::Initialize::METHOD => Ok(self.initialize(&params)),
            ask::Shutdown::METHOD => {
                self.is_shut_down = true;
                Ok(Value::Null)
            }
            ask::HoverRequest::METHOD => with::<ask::HoverRequest>(params, |it| {
                Ok(hover::at(workspace, vocabulary, &it.text_document_position_params))
            }),
            ask::Completion::METHOD => with::<ask::Completion>(params, |it| {
                Ok(vocabulary.complete(workspace, &it.text_document_position).map(Into::into))
            }),
            ask::CodeActionRequest::METHOD => {
                with::<ask::CodeActionRequest>(params, |it| Ok(actions::at(workspace, &it)))
            }
            ask::InlayHintRequest::METHOD => {
                with::<ask::InlayHintRequest>(params, |it| Ok(hints::within(workspace, &it)))
            }
            ask::GotoDefinition::METHOD => with::<ask::GotoDefinition>(params, |it| {
                Ok(navigation::definitions(workspace, &it.text_document_position_params)
                    .map(Into::into))
            }),
            ask::References::METHOD => {
                with::<ask::References>(params, |it| Ok(navigation::references(workspace, &it)))
            }
            ask::PrepareRenameRequest::METHOD => with::<ask::PrepareRenameRequest>(params, |it| {
                Ok(navigation::name_at(workspace, &it).map(lsp_types::PrepareRenameResponse::Range))
            }),
            ask::Rename::METHOD => with::<ask::Rename>(params, |it| {
                navigation::rename(workspace, &it).map(Some).map_err(|why| why.to_string())
            }),
            ask::DocumentSymbolRequest::METHOD => {
                with::<ask::DocumentSymbolRequest>(params, |it| {
                    Ok(navigation::outline(workspace, &it.text_document.uri).map(Into::into))
                })
            }
            _ => Err((ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
        };
        send(match result {
            Ok(result) => Response::new_ok(id, result),
            Err((code, why)) => Response::new_err(id, code as i32, why),
        });
    }

    /// It reads the two capabilities that it needs, so that no other can make it refuse an editor.
    fn initialize(&mut self, params: &Value) -> Value {
        let offered = params["capabilities"]["general"]["positionEncodings"].as_array();
        let is_utf8 = offered.is_some_and(|encodings| encodings.contains(&json!("utf-8")));
        self.workspace.encoding = if is_utf8 { Encoding::Utf8 } else { Encoding::Utf16 };
        self.refreshes_hints =
            params["capabilities"]["workspace"]["inlayHint"]["refreshSupport"] == true;
        json!({
            "serverInfo": {"name": "wavebench", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "positionEncoding": if is_utf8 { "utf-8" } else { "utf-16" },
                "textDocumentSync": {"openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": true},
                "hoverProvider": true,
                "completionProvider": {"triggerCharacters": ["."]},
                "codeActionProvider": {"codeActionKinds": ["quickfix", "source.fixAll"]},
                "inlayHintProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "renameProvider": {"prepareProvider": true},
                "documentSymbolProvider": true,
            },
        })
    }

    /// One that is malformed, or is about no file, is passed over.
    fn take(&mut self, Notification { method, params }: Notification) -> Option<()> {
        let workspace = &mut self.workspace;
        let named =
            path_of(&TextDocumentIdentifier::deserialize(params.get("textDocument")?).ok()?.uri)?;
        let file = real_path(&named);
        match &*method {
            note::DidOpenTextDocument::METHOD => {
                let opened =
                    serde_json::from_value::<DidOpenTextDocumentParams>(params).ok()?.text_document;
                let document =
                    Document { uri: opened.uri, version: opened.version, text: opened.text };
                workspace.documents.insert(file.clone(), document);
                workspace.adopt(&file, &named);
            }
            note::DidChangeTextDocument::METHOD => {
                let changed: DidChangeTextDocumentParams = serde_json::from_value(params).ok()?;
                let document = workspace.documents.get_mut(&file)?;
                document.version = changed.text_document.version;
                changed
                    .content_changes
                    .into_iter()
                    .for_each(|it| workspace.encoding.apply(&mut document.text, it));
                workspace.touch(&file, false);
            }
            note::DidSaveTextDocument::METHOD => workspace.touch(&file, true),
            note::DidCloseTextDocument::METHOD => {
                workspace.documents.remove(&file);
                workspace.prune();
                workspace.touch(&file, true);
            }
            _ => return None,
        }
        self.published.is_outdated = true;
        Some(())
    }

    fn take_launch(&mut self, path: &std::path::Path, revision: u64, launched: Launched) {
        let kernel = self.workspace.kernels.get_mut(&real_path(path));
        let Some(kernel) = kernel.filter(|kernel| kernel.revision == revision) else { return };
        kernel.launched = Some(launched);
        self.published.is_outdated = true;
        if self.refreshes_hints {
            send(Request::new(
                format!("hints {revision}").into(),
                ask::InlayHintRefreshRequest::METHOD.into(),
                (),
            ));
        }
    }
}
