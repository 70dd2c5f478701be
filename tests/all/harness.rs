//! The real program in a folder of its own, and clients for it.

use portent::observation::{Content, End, Observation, Reading, Readings, Vector};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tungstenite::client::IntoClientRequest;
use tungstenite::{HandshakeError, Message, WebSocket};
use ureq::http::{HeaderMap, Request};

pub const FOXES: &str =
    "(loc+ Ed road) (loc+ Fox1 road) (goE Fox1 east) (loc- Fox1 road) (loc+ Fox2 road) (goE Fox2 east)";
const PATIENCE: Duration = Duration::from_secs(60);

pub type Pairs<'a> = &'a [(&'a str, &'a str)];

pub struct Service {
    pub folder: TempDir,
    pub client: Client,
    variables: Vec<(String, String)>,
    process: Child,
}

#[derive(Clone)]
pub struct Client {
    pub address: String,
    agent: ureq::Agent,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

pub struct Socket(pub WebSocket<TcpStream>);

pub fn command(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_portent"));
    command.env_clear().args(["serve", "--listen", "127.0.0.1:0", "--log-format", "json", "--data-dir"]).arg(folder);
    command
}

impl Service {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(variables: Pairs) -> Self {
        Self::in_folder(tempfile::tempdir().unwrap(), variables)
    }

    pub fn in_folder(folder: TempDir, variables: Pairs) -> Self {
        let variables: Vec<_> = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let (process, client) = launch(command(folder.path()), &variables);
        Self { folder, client, variables, process }
    }

    /// Started by a shell that has first run this.
    pub fn under_shell(preparation: &str) -> Self {
        let (folder, mut shell) = (tempfile::tempdir().unwrap(), Command::new("/bin/sh"));
        let serve = command(folder.path());
        shell.env_clear().args(["-c", &format!(r#"{preparation} && exec "$0" "$@""#)]);
        shell.arg(serve.get_program()).args(serve.get_args());
        let (process, client) = launch(shell, &[]);
        Self { folder, client, variables: Vec::new(), process }
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Sends SIGTERM, and checks that the stop is clean.
    pub fn stop(&mut self) {
        Command::new("sh").args(["-c", &format!("kill {}", self.process.id())]).status().unwrap();
        assert!(self.process.wait().unwrap().success());
    }

    pub fn resume(&mut self) {
        (self.process, self.client) = launch(command(self.folder.path()), &self.variables);
    }
}

fn launch(mut command: Command, variables: &[(String, String)]) -> (Child, Client) {
    let mut process = command.envs(variables.iter().cloned()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
    let address =
        log.find_map(|line| Some(serde_json::from_str::<Value>(&line).expect(&line)["address"].as_str()?.to_owned()));
    std::thread::spawn(move || log.filter(|line| !line.contains(r#""INFO""#)).for_each(|line| println!("{line}")));
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(PATIENCE));
    (process, Client { address: address.expect("the service says where it listens"), agent: config.build().into() })
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl std::ops::Deref for Service {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    /// A path that does not begin with a slash is taken from `/v1/streams/`.
    pub fn try_send(&self, method: &str, path: &str, headers: Pairs, body: &[u8]) -> Result<Reply, ureq::Error> {
        let base = if path.starts_with('/') { "" } else { "/v1/streams/" };
        let request = Request::builder().method(method).uri(format!("http://{}{base}{path}", self.address));
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let (parts, mut body) = self.agent.run(request.body(body)?)?.into_parts();
        Ok(Reply { status: parts.status.as_u16(), headers: parts.headers, text: body.with_config().read_to_string()? })
    }

    pub fn send(&self, method: &str, path: &str, headers: Pairs, body: impl AsRef<[u8]>) -> Reply {
        self.try_send(method, path, headers, body.as_ref()).unwrap()
    }

    pub fn text(&self, path: &str) -> String {
        self.send("GET", path, &[], "").text
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, &[], "").success()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Value {
        self.send("POST", path, &[], body).success()
    }

    #[track_caller]
    pub fn put(&self, stream: &str, settings: Value) -> Value {
        self.send("PUT", stream, &[], settings.to_string()).success()
    }

    pub fn history(&self, stream: &str) -> Value {
        let text = self.text(&format!("{stream}/history"));
        text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
    }

    /// The program, as a client of this service.
    pub fn program(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_portent"));
        command.env_clear().env("PORTENT_URL", &self.address).args(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The program's output, or its errors if it fails. The input is its standard input, and the argument `FILE`.
    pub fn run(&self, args: &[&str], input: impl AsRef<[u8]>) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, input).unwrap();
        let args =
            Vec::from_iter(args.iter().map(|&arg| if arg == "FILE" { file.path().to_str().unwrap() } else { arg }));
        let output = self.program(&args).stdin(file.reopen().unwrap()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// The items of all pages.
    pub fn pages(&self, path: &str, key: &str) -> Vec<Value> {
        let (mut items, mut page) = (Vec::new(), self.get(path));
        loop {
            items.extend(page[key].as_array().unwrap().iter().cloned());
            let Some(cursor) = page["next_cursor"].as_str() else { return items };
            page = self.get(&format!("{path}&cursor={cursor}"));
        }
    }

    /// The value of one series.
    pub fn metric(&self, series: &str) -> Option<f64> {
        self.text("/metrics").lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    pub fn connect(&self) -> TcpStream {
        let connection = TcpStream::connect(&self.address).unwrap();
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        connection.set_nodelay(true).unwrap();
        connection
    }

    /// The socket, or the status of the refusal.
    pub fn try_socket(&self, path: &str, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
        let mut request = format!("ws://{}/v1/streams/{path}", self.address).into_client_request().unwrap();
        for &(name, value) in headers {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        match tungstenite::client(request, self.connect()) {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    /// A socket whose greeting has been read.
    pub fn socket(&self, path: &str) -> Socket {
        let mut socket = self.try_socket(path, &[]).unwrap();
        assert_eq!(socket.next()["type"], "hello");
        socket
    }
}

impl Reply {
    #[track_caller]
    pub fn success(&self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn problem(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        serde_json::from_str(&self.text).unwrap()
    }
}

impl Socket {
    pub fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }

    pub fn next(&mut self) -> Value {
        serde_json::from_slice(&self.read().into_data()).unwrap()
    }

    /// The reason with which the service now closes it.
    pub fn closing(&mut self) -> String {
        let Message::Close(Some(frame)) = self.read() else { panic!("the socket is still open") };
        frame.reason.to_string()
    }

    fn read(&mut self) -> Message {
        std::iter::repeat_with(|| self.0.read().unwrap()).find(|message| !message.is_ping()).unwrap()
    }

    /// The next message that is of one of these types.
    pub fn next_of(&mut self, types: &[&str]) -> Value {
        std::iter::repeat_with(|| self.next())
            .find(|message| types.iter().any(|&kind| message["type"] == kind))
            .unwrap()
    }
}

/// Waits for something that the service does in its own time.
#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came to hold");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Equal but for the last digits of numbers, which another kind of processor may round differently.
pub fn are_alike(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_alike(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| are_alike(a, &other[key]))
        }
        _ => one.as_f64().zip(other.as_f64()).map_or(one == other, |(a, b)| (a - b).abs() < 1e-4),
    }
}

/// A prediction as atom text.
pub fn atom(prediction: &Value) -> String {
    let args = prediction["args"].as_array().unwrap().iter().map(|arg| format!(" {}", arg.as_str().unwrap_or("?")));
    format!("({}{})", prediction["predicate"].as_str().unwrap(), args.collect::<String>())
}

pub fn named(readings: &Readings) -> Value {
    let plain = |reading: &Reading| serde_json::from_str::<Value>(&reading.to_string()).unwrap();
    readings.iter().map(|(name, reading)| (name.to_string(), reading.as_ref().map_or(Value::Null, plain))).collect()
}

pub fn to_json(observations: &[Observation]) -> Value {
    let record = |Observation { time, track, content, end }: &Observation| {
        let mut record = match content {
            None => json!({}),
            Some(Content::Percept(percept)) => json!({"predicate": percept.predicate, "args": percept.args}),
            Some(Content::Vector(Vector::On(names))) => json!({"on": names}),
            Some(Content::Vector(Vector::Values(values))) => json!({"values": BTreeMap::from_iter(values.clone())}),
            Some(Content::Vector(Vector::Bits(bits))) => json!({"bits": bits}),
            Some(Content::Frame(frame)) => {
                json!({"values": named(&frame.values), "controls": named(&frame.controls), "reward": BTreeMap::from_iter(frame.rewards.clone())})
            }
        };
        (record["time"], record["track"]) = (json!(time), json!(track));
        record["end"] = json!(end.map(|end| if end == End::Cut { json!("cut") } else { json!(true) }));
        record
    };
    observations.iter().map(record).collect()
}
