//! TLS, through the program's own commands.

use crate::harness::{FOXES, Service, until};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::Command;
use tempfile::TempDir;

struct Files(TempDir);

impl Files {
    fn new() -> Self {
        let files = Self(tempfile::tempdir().unwrap());
        files.issue("ca.pem");
        files
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// Writes a certificate for localhost, as an editor on Windows would save it, and that of its new authority.
    fn issue(&self, authority_file: &str) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, authority_file);
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let own = CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &authority).unwrap();
        for (name, text) in
            [(authority_file, authority.pem()), ("cert.pem", own.pem()), ("key.pem", key.serialize_pem())]
        {
            fs::write(self.path(name), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
        }
    }

    fn serve(&self) -> Service {
        fs::write(self.path("token"), "s3cret\n").unwrap();
        Service::with(&[
            ("PORTENT_TLS_CERT_FILE", &self.path("cert.pem")),
            ("PORTENT_TLS_KEY_FILE", &self.path("key.pem")),
            ("PORTENT_TOKEN_FILE", &self.path("token")),
            ("PORTENT_HEADER_TIMEOUT_SECONDS", "3"),
        ])
    }

    fn program(&self, service: &Service, args: &[&str]) -> Command {
        let mut command = service.program(args);
        command.env("PORTENT_URL", service.address.replace("127.0.0.1", "https://localhost"));
        command.env("PORTENT_TOKEN_FILE", self.path("token")).env("PORTENT_CA_FILE", self.path("ca.pem"));
        command
    }
}

fn outcome(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn the_commands_speak_tls() {
    let files = Files::new();
    let mut service = files.serve();
    let mut watch = files.program(&service, &["watch", "s", "--count", "1"]).spawn().unwrap();
    let mut pushes = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(pushes.next().unwrap(), "watching from seq 0");

    fs::write(files.path("foxes"), FOXES.repeat(1_000)).unwrap();
    outcome(&mut files.program(&service, &["send", "s", &files.path("foxes")])).unwrap();
    assert!(pushes.next().unwrap().contains("(loc- Fox") && watch.wait().unwrap().success());
    assert_eq!(outcome(&mut files.program(&service, &["export", "s"])).unwrap().lines().count(), 6_000);

    // This is how the system's roots are named to rustls-native-certs.
    fs::write(files.path("roots"), fs::read_to_string(files.path("ca.pem")).unwrap().replace('\u{feff}', "")).unwrap();
    let mut by_system = files.program(&service, &["predict", "s"]);
    outcome(by_system.env_remove("PORTENT_CA_FILE").env("SSL_CERT_FILE", files.path("roots"))).unwrap();
    service.stop();
}

#[test]
fn a_wrong_name_a_plain_client_and_a_silent_one_are_turned_away() {
    let files = Files::new();
    let service = files.serve();
    let by_address = format!("https://{}", service.address);
    for command in ["predict", "watch", "send"] {
        let error = outcome(&mut files.program(&service, &[command, "s", "--url", &by_address])).unwrap_err();
        assert!(error.contains("is not trusted"), "{error}");
    }
    assert!(service.run(&["streams"], "").unwrap_err().contains("use https://"));
    assert_eq!(service.connect().read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_renewed_certificate_is_taken_and_a_broken_one_is_not() {
    let files = Files::new();
    let service = files.serve();
    let trusts = |name| outcome(&mut files.program(&service, &["streams", "--ca-file", &files.path(name)])).is_ok();
    fs::write(files.path("key.pem"), KeyPair::generate().unwrap().serialize_pem()).unwrap();
    // Tokens are looked at as often, so this shows that time enough has passed.
    for token in ["second", "third"] {
        fs::write(files.path("token"), token).unwrap();
        until(|| trusts("ca.pem"));
    }
    files.issue("next.pem");
    until(|| trusts("next.pem"));
    assert!(!trusts("ca.pem"));
}

#[test]
fn a_key_that_does_not_fit_stops_the_start() {
    let files = Files::new();
    fs::write(files.path("other.pem"), KeyPair::generate().unwrap().serialize_pem()).unwrap();
    for key in ["other.pem", "ca.pem", "absent.pem"] {
        let mut serve = crate::harness::command(&files.0.path().join("data"));
        serve.env("PORTENT_TLS_CERT_FILE", files.path("cert.pem")).env("PORTENT_TLS_KEY_FILE", files.path(key));
        assert!(outcome(&mut serve).unwrap_err().contains(key));
    }
}

#[test]
fn health_finds_the_service_by_its_settings() {
    let files = Files::new();
    for (mut service, tls) in [(files.serve(), &[("PORTENT_TLS_CERT_FILE", "unread.pem")][..]), (Service::start(), &[])]
    {
        let mut health = service.program(&["health"]);
        health.envs(tls.iter().copied()).env("PORTENT_LISTEN", service.address.replace("127.0.0.1", "0.0.0.0"));
        assert_eq!(outcome(&mut health), Ok("ok\n".into()));
        service.stop();
        assert!(outcome(&mut health).unwrap_err().contains("no answer"));
    }
}
