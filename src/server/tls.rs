//! TLS, with a certificate that may be renewed while the service runs.

use super::secrets::{Reloadable, SecretError, read_text};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::server::TlsStream;

/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 22;
const NOT_TLS: &str = concat!(
    "HTTP/1.1 400 Bad Request\r\ncontent-type: application/problem+json\r\nconnection: close\r\n\r\n",
    r#"{"status":400,"title":"Bad Request","code":"bad_input","detail":"this port speaks TLS; use https://"}"#,
    "\n",
);

/// The service's certificate and key.
#[derive(Clone, Debug)]
pub struct Tls(Reloadable<Arc<ServerConfig>>);

impl Tls {
    /// Both files are PEM, and may be the same one. The service's own certificate comes first in its chain.
    pub fn load(chain: PathBuf, key: PathBuf) -> Result<Self, SecretError> {
        Reloadable::new(vec![chain.clone(), key.clone()], move || configure(&chain, &key)).map(Self)
    }

    pub(super) async fn accept(&self, mut stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let mut first = [0];
        if stream.peek(&mut first).await? == 1 && first[0] != HANDSHAKE {
            stream.write_all(NOT_TLS.as_bytes()).await?;
            stream.shutdown().await?;
            // To close with the request unread would reset the connection, and lose the reply.
            tokio::io::copy(&mut stream.take(1 << 20), &mut tokio::io::sink()).await?;
            return Err(io::ErrorKind::InvalidData.into());
        }
        let acceptor = TlsAcceptor::from(self.0.current().clone());
        acceptor.accept(stream).await
    }

    pub(super) async fn watch_files(self) {
        self.0.watch_files().await;
    }
}

/// What the service and the command line encrypt with.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and needs only a C compiler")]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}

/// The certificates in a PEM file, of which there is at least one.
pub fn certificates_in(file: &Path) -> Result<Vec<CertificateDer<'static>>, SecretError> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(read_text(file)?.as_bytes()).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| SecretError::new(file.display(), "it must hold certificates as PEM"))
}

fn configure(chain_file: &Path, key_file: &Path) -> Result<Arc<ServerConfig>, SecretError> {
    let chain = certificates_in(chain_file)?;
    let key = PrivateKeyDer::from_pem_slice(read_text(key_file)?.as_bytes())
        .map_err(|_| SecretError::new(key_file.display(), "it must hold a private key as PEM, with no passphrase"))?;
    let mut config = ServerConfig::builder_with_provider(crypto_provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| SecretError::new(format!("{} with {}", chain_file.display(), key_file.display()), error))?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(config.into())
}
