//! Messages on standard input and output. What cannot be read is answered, or ends the conversation.

use std::io::{self, BufRead, Read};

use lsp_server::{ErrorCode, Message, Notification};
use lsp_types::notification;
use serde_json::json;

use base::files::read_at_most;

/// Twice the largest source.
const MOST_MESSAGE_BYTES: u64 = 128 << 20;
const MOST_HEADER_BYTES: u64 = 4096;

/// The next message, or none once the stream has ended or lost its framing.
///
/// The library's reader believes any length, and gives up on the first body that is not a message.
pub fn receive(input: &mut impl BufRead) -> Option<Message> {
    loop {
        let length = content_length(input).filter(|&bytes| bytes <= MOST_MESSAGE_BYTES)?;
        let body = read_at_most(&mut *input, length).ok().filter(|it| it.len() as u64 == length)?;
        match serde_json::from_slice(&body) {
            Ok(message) => return Some(message),
            Err(error) => {
                let error =
                    json!({"code": ErrorCode::ParseError as i32, "message": error.to_string()});
                write(&json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string());
            }
        }
    }
}

fn content_length(input: &mut impl BufRead) -> Option<u64> {
    let mut length = None;
    loop {
        let mut line = String::new();
        input.take(MOST_HEADER_BYTES).read_line(&mut line).ok().filter(|_| line.ends_with('\n'))?;
        match line.trim().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok()
            }
            None if length.is_some() && line.trim().is_empty() => return length,
            _ => {}
        }
    }
}

/// A client that has gone is noticed at the end of its input, so a failure here is passed over.
pub fn send(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}

pub fn notify<N: notification::Notification>(params: N::Params) {
    send(Notification::new(N::METHOD.into(), params));
}

fn write(body: &str) {
    use io::Write;
    let mut output = io::stdout().lock();
    _ = write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())
        .and_then(|()| output.flush());
}
