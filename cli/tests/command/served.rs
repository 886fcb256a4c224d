//! A running `ragstone serve`, and plain HTTP to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::programs::Running;
use crate::project::Project;

pub struct Served {
    pub process: Running,
    pub url: String,
}

impl Served {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&[&["serve", "--port", "0", "--json"], flags].concat());
        let (mut process, mut line) = (Running(command.stdout(Stdio::piped()).spawn().unwrap()), String::new());
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { process, url: line.parse::<Value>().unwrap()["url"].as_str().unwrap().to_owned() }
    }

    /// Sends the head of a request, such as "POST /v1/search", whose body is to have `length` bytes.
    pub fn begin(&self, line: &str, headers: &[&str], length: usize) -> std::io::Result<TcpStream> {
        let address = self.url.trim_start_matches("http://");
        let host =
            Some(format!("host: {address}")).filter(|_| !headers.iter().any(|header| header.starts_with("host")));
        let headers =
            String::from_iter(headers.iter().copied().chain(host.as_deref()).flat_map(|header| [header, "\r\n"]));
        let mut stream = TcpStream::connect(address)?;
        stream
            .write_all(format!("{line} HTTP/1.0\r\n{headers}content-length: {length}\r\n\r\n").as_bytes())
            .map(|()| stream)
    }

    /// The status and the body.
    pub fn send(&self, line: &str, headers: &[&str], body: &str) -> (u16, String) {
        finish(self.begin(line, headers, body.len()).unwrap(), body)
    }

    /// The JSON of an answer that must have this status.
    #[track_caller]
    pub fn json(&self, line: &str, body: Value, expected: u16) -> Value {
        let (status, answer) = self.send(line, &[], &if body.is_null() { String::new() } else { body.to_string() });
        assert_eq!(status, expected, "{line} {body}: {answer}");
        answer.parse().unwrap()
    }

    pub fn terminate(&self) {
        assert!(Command::new("kill").arg(self.process.0.id().to_string()).status().unwrap().success());
    }
}

pub fn finish(mut stream: TcpStream, body: &str) -> (u16, String) {
    let mut answer = String::new();
    // A refusal may come, and the connection close, before the body is sent.
    _ = (stream.write_all(body.as_bytes()), stream.read_to_string(&mut answer));
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
}
